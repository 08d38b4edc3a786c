"""How far ln(squared error) must fall to pay for one unit of complexity."""

import math

_LEAST_PRICE = 0.003  # however long the record, a term must lower the error by 0.15%
_MOST_PRICE = 0.1  # and however correlated the residual, 5% is enough


def score(error: float, complexity: float, price: float) -> float:
    """Less is better."""
    return 2 * math.log(error) + price * complexity


def white_price(rows: int, terminals: int) -> float:
    """For a white residual: BIC, extended for the choice among terms."""
    return (math.log(rows) + 2 * math.log(terminals + 1)) / rows


def free_run_price(white: float, correlation_length: float) -> float:
    """A correlated residual holds fewer independent rows. Counting half of that excess did best on held-back rows."""
    return min(max(white * (1 + correlation_length) / 2, _LEAST_PRICE), max(white, _MOST_PRICE))
