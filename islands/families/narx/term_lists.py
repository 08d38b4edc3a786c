"""Reads the user's lists of required and forbidden terms."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from islands.core.arrays import Ints
from islands.core.errors import InputError
from islands.families.narx.alphabet import Alphabet

# A comma inside brackets, as in max(y[k-1],0), doesn't end a term.
_ENTRY = re.compile(r"(?:\((?:\([^()]*\)|[^()])*\)|[^,])+")


def read_terms(text: str, alphabet: Alphabet, origins: dict[str, float], outputs: Sequence[str]) -> Ints:
    """The listed terms that apply to the alphabet's output, packed and sorted.

    A signal that is centred on an origin may be spelled with it or without.
    """
    if not text:
        return np.empty(0, np.int64)
    numbers = {
        _squeezed(str(replace(factor, series=series[alphabet.factor_series[number]]))): number
        for series in (alphabet.series, alphabet.about(origins))
        for number, factor in enumerate(alphabet.factors)
        if number
    }
    terms = set()
    for entry in _ENTRY.findall(_squeezed(text)):
        owner = next((name for name in outputs if entry.startswith(_squeezed(name) + ":")), None)
        if owner in (None, alphabet.output):
            spelled = entry.removeprefix(_squeezed(owner) + ":") if owner else entry
            terms.add(alphabet.pack(_read_factors(spelled, numbers, alphabet.degree)))
    return np.array(sorted(terms), np.int64)


def _read_factors(term: str, numbers: dict[str, int], degree: int) -> list[int]:
    factors: list[int] = []
    rest = "" if term == "1" else term + "*"
    while rest:
        name = max((name for name in numbers if rest.startswith(name)), key=len, default="")
        power = re.match(r"(?:\^([1-9]\d?))?\*", rest[len(name) :])
        if not name or not power:
            close = " or ".join(difflib.get_close_matches(rest[:-1], numbers, n=3, cutoff=0))
            raise InputError(
                f"{term!r} is not a term of this search; its factors must be of a signal that varies, "
                f"within the allowed lags and knots, and spelled like {close}"
            )
        factors += [numbers[name]] * int(power[1] or 1)
        rest = rest[len(name) + power.end() :]
    if len(factors) > degree:
        raise InputError(f"the term {term!r} is past degree {degree}; raise --degree")
    return factors


def _squeezed(text: str) -> str:
    return "".join(text.replace('"', "").split())
