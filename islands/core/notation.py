"""Prints expressions. This notation is plain text; the others change how single nodes look."""

import math

from islands.core.expressions import Column, Expression, Named, Number, Operation, Over, Sample, Summand, summands

DIGITS = 6  # wherever an equation is rounded for reading

# How tightly a printed node holds together.
SUM, PRODUCT, POWER, ATOM = range(4)
_BINDINGS = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER}


class Notation:
    times = "*"
    space = ""
    """Around the signs of an inner sum."""

    def number(self, value: float) -> str:
        return repr(float(value)).removesuffix(".0")

    def sample(self, node: Sample) -> str:
        return str(node)

    def name(self, node: Named | Column) -> str:
        return node.name + "[i]" * isinstance(node, Column)

    def group(self, text: str) -> str:
        return f"({text})"

    def function(self, name: str, arguments: list[str]) -> str:
        return f"{name}({','.join(arguments)})"

    def quotient(self, above: Expression, below: Expression) -> str:
        return f"{self.spell(above, PRODUCT)}/{self.spell(below, POWER)}"

    def power(self, base: Expression, exponent: int) -> str:
        return f"{self.spell(base, ATOM)}^{exponent}"

    def over(self, node: Over) -> str:
        return f"{'sum' if node.reduction == '+' else 'min'} over i of {self.spell(node.body)}"

    def spell(self, node: Expression, binding: int = SUM) -> str:
        """In brackets, unless it holds together at least as tightly as `binding`."""
        text = self._bare(node)
        own = _BINDINGS.get(node.name, ATOM) if isinstance(node, Operation) else ATOM
        return self.group(text) if (SUM if text.startswith("-") else own) < binding else text

    def product(self, summand: Summand) -> str:
        """A term's name, such as u[k-1]^2*y[k-2]."""
        return self.times.join(self.spell(factor, POWER) for factor in summand.factors) or "1"

    def pieces(self, expression: Expression, extent: float | None = None) -> list[str]:
        """Each summand with its sign. A line may break between them.

        Given the `extent` of its value, coefficients are rounded. A constant that is large beside it keeps more digits.
        """
        if isinstance(expression, Over):
            return [self.over(expression)]
        parts, pieces = summands(expression), list[str]()
        if len(parts) == 1 and parts[0].factors == (expression,):
            return [self.spell(expression)]
        for part in parts:
            size = abs(part.coefficient)
            if extent is not None:
                further = 0 if part.factors else int(math.log10(max(size / extent, 1)))
                size = float(f"{size:.{DIGITS + further}g}")
            text = self.number(size) + (self.times + self.product(part) if part.factors else "")
            signs = ("- ", "+ ") if pieces else ("-", "")
            pieces.append(signs[part.coefficient >= 0] + text)
        return pieces

    def _bare(self, node: Expression) -> str:
        match node:
            case Number(value):
                return self.number(value)
            case Sample():
                return self.sample(node)
            case Named() | Column():
                return self.name(node)
            case Operation("+" | "-" as sign, (first, *others)):
                return self.spell(first) + "".join(self._signed(sign, other) for other in others)
            case Operation("*", (first, *others)):
                leading = self.spell(first, SUM if isinstance(first, Number) else PRODUCT)
                return self.times.join([leading, *(self.spell(other, POWER) for other in others)])
            case Operation("/", (above, below)):
                return self.quotient(above, below)
            case Operation("^", (base, Number(exponent))):
                return self.power(base, int(exponent))
        assert isinstance(node, Operation)
        return self.function(node.name, [self.spell(operand) for operand in node.operands])

    def _signed(self, sign: str, node: Expression) -> str:
        """Adding a negative number prints as a subtraction."""
        if sign == "+" and isinstance(node, Number) and node.value < 0:
            sign, node = "-", Number(-node.value)
        return f"{self.space}{sign}{self.space}{self.spell(node, PRODUCT)}"


class _Rounded(Notation):
    def number(self, value: float) -> str:
        return f"{value:.{DIGITS + 1}g}"


TEXT, ROUNDED = Notation(), _Rounded()
