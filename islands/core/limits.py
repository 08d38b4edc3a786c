"""The largest model that can be asked for."""

MAX_ORDER = 500  # of an output's lags
MAX_DELAY = 5000  # that is looked for
MAX_LAG = 10_000
MAX_DEGREE = 10
MAX_TERMS = 64
MAX_SUBSTEPS = 4096  # of the integrator, in one sample
MAX_HIDDEN = 50  # signals that a search adds
