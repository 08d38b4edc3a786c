"""Reads a user's formula into an expression. It is parsed and never run, and all but plain mathematics is refused."""

import ast
import keyword
import math
import operator
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from functools import partial, reduce
from typing import Any

from islands.core.errors import InputError, shown
from islands.core.expressions import FUNCTIONS, Expression, Named, Number, Sample, call, clipped
from islands.core.limits import MAX_DEGREE, MAX_LAG
from islands.core.settings import require_known

MAX_LETTERS = 5000

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NAME = r"""(?:"(?P<quoted>[^"]*)"|'(?P<single>[^']*)'|(?P<plain>[^\W\d]\w*))"""
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|{_NAME}(?:\s*(?P<lag>\[[^\]]*\])|(?P<called>(?=\s*\()))?|(?P<other>\S)")
_WORDS = ("if", "else", "and", "or", "not")
_SIGNS = "+-*/^(),<>="
_OPERATORS: dict[type, Callable[[Any, Any], Expression]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_OTHER_NAMES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "sgn": "sign"}


def spelled(name: str) -> str:
    """As a formula has to name it."""
    if re.fullmatch(r"[^\W\d]\w*", name) and not keyword.iskeyword(name):
        return name
    return f"'{name}'" if '"' in name else f'"{name}"'


class Formulas:
    """Knows the `signals` by name, and the `parameters`, of which some are `fixed`."""

    def __init__(self, signals: Collection[str], parameters: Mapping[str, Named], fixed: Collection[str]) -> None:
        self._signals, self._parameters, self._fixed = signals, parameters, fixed
        self._leaves: list[Expression] = []

    def read(self, formula: str) -> Expression:
        """A signal without a lag is its present sample."""
        if len(formula) > MAX_LETTERS:
            raise InputError(f"it is longer than {MAX_LETTERS:,} letters; give its parts equations of their own")
        # Names are taken out first, so that any column's name will do and none means anything to Python.
        plain = " ".join(_TOKEN.sub(self._token, formula).replace("^", "**").split())
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._expression(ast.parse(plain, mode="eval").body)
        except SyntaxError:
            raise InputError(
                f"{shown(formula)} is no formula; check its brackets, and write each product's *"
            ) from None
        except (RecursionError, MemoryError):
            raise InputError("it is nested too deeply; give its parts equations of their own") from None

    def _token(self, match: re.Match[str]) -> str:
        if match["other"]:
            if match["other"] not in _SIGNS:
                raise InputError(f"{match['other']!r} has no meaning in a formula")
            return match["other"]
        if match["number"]:
            if not math.isfinite(value := float(match["number"])):
                raise InputError(f"{shown(match['number'])} is too large a number")
            return self._leaf(Number(value))
        name = match["plain"] or match["quoted"] or match["single"] or ""
        if match["plain"] in _WORDS and not match["lag"]:
            return f" {name} "
        if match["called"] is not None:
            return f" {self._function(name)}"
        if name in self._signals:
            return self._leaf(Sample(name, _lag_in(match["lag"] or "[k]", name)))
        require_known([name], [*self._signals, *self._parameters], "input, signal or parameter")
        if match["lag"]:
            raise InputError(f"the parameter {name!r} has no past; leave out {match['lag']}")
        return self._leaf(self._parameters[name])

    def _leaf(self, node: Expression) -> str:
        self._leaves.append(node)
        return f" _{len(self._leaves) - 1} "

    def _function(self, name: str) -> str:
        known = [*FUNCTIONS, *_OTHER_NAMES, "log10", "clip"]
        if name not in known and (name in self._signals or name in self._parameters):
            raise InputError(f"{name!r} is no function; write {name}*(...) for a product, or {name}[k-1] for its past")
        require_known([name], known, "function")
        return _OTHER_NAMES.get(name, name)

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Name(name) if name.startswith("_"):
                return self._leaves[int(name[1:])]
            case ast.BinOp(base, ast.Pow(), exponent):
                return self._power(self._expression(base), self._expression(exponent))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._expression(left), self._expression(right))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return _negated(self._expression(operand)) if isinstance(sign, ast.USub) else self._expression(operand)
            case ast.Call(ast.Name(name), arguments, []) if not name.startswith("_"):
                return self._call(name, list(map(self._expression, arguments)))
            case ast.IfExp(test, body, otherwise):
                holds = Named("condition", self._truth(test))
                return holds * self._expression(body) + (1 - holds) * self._expression(otherwise)
        return self._truth(node)

    def _truth(self, node: ast.expr) -> Expression:
        """1 where it holds, and 0 elsewhere."""
        match node:
            case ast.Compare(left, signs, others):
                values = list(map(self._expression, [left, *others]))
                return reduce(operator.mul, map(_compared, values, signs, values[1:]))
            case ast.BoolOp(word, parts):
                return reduce(partial(call, "min" if isinstance(word, ast.And) else "max"), map(self._truth, parts))
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - self._truth(operand)
        raise SyntaxError

    def _call(self, name: str, arguments: list[Expression]) -> Expression:
        """A root takes a negative number as zero, since a step of the integrator may overshoot an empty tank."""
        match name, arguments:
            case "max" | "min", [_, _, *_]:
                return reduce(partial(call, name), arguments)
            case "clip", [value, low, high]:
                return clipped(value, low, high)
            case "pow", [base, exponent]:
                return self._power(base, exponent)
            case "sqrt", [value]:
                return call("sqrt", call("max", value, 0))
            case "log10", [value]:
                return call("log", value) / math.log(10)
        if FUNCTIONS.get(name) != len(arguments):
            count = FUNCTIONS.get(name, 3 if name == "clip" else 1)
            raise InputError(f"{name} takes {count} argument(s), and is given {len(arguments)}")
        return call(name, *arguments)

    def _power(self, base: Expression, exponent: Expression) -> Expression:
        """Only a whole power is defined for a negative base."""
        known = exponent.body if isinstance(exponent, Named) and exponent.name in self._fixed else exponent
        if not (isinstance(known, Number) and known.value.is_integer()):
            return call("pow", call("max", base, 0), exponent)
        if not 0 < abs(known.value) <= MAX_DEGREE:
            return call("pow", base, known)
        return base ** int(known.value) if known.value > 0 else 1 / base ** int(-known.value)


def _negated(value: Expression) -> Expression:
    return Number(-value.value) if isinstance(value, Number) else -value


def _compared(left: Expression, sign: ast.cmpop, right: Expression) -> Expression:
    if not isinstance(sign, ast.Gt | ast.GtE | ast.Lt | ast.LtE | ast.Eq):
        raise SyntaxError
    if isinstance(sign, ast.Eq):
        return 1 - call("abs", call("sign", left - right))
    exceeds = call("max", call("sign", left - right if isinstance(sign, ast.Gt | ast.LtE) else right - left), 0)
    return exceeds if isinstance(sign, ast.Gt | ast.Lt) else 1 - exceeds


def _lag_in(brackets: str, name: str) -> int:
    match = re.fullmatch(r"\[\s*k\s*(?:-\s*([0-9]{1,9})\s*)?\]", brackets)
    if not match or (lag := int(match[1] or 0)) > MAX_LAG:
        raise InputError(f"{shown(name + brackets)} is no past sample; write {name}[k-1], with a lag up to {MAX_LAG}")
    return lag
