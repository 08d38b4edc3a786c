"""The largest model that can be asked for."""

MAX_LAG = 500
MAX_DEGREE = 10
MAX_TERMS = 64
