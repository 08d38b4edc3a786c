"""Text and tables as LaTeX."""

from collections.abc import Sequence

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # At the start of a table's row, these would be read as part of the line break before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | dict.fromkeys(map(chr, range(32)), " ")
)


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def tabular(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """The first row is the header. It needs no package."""
    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    alignment = "l" * text_columns + "r" * (len(rows[0]) - text_columns)
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )
