"""How likely a smooth function of some lagged signals makes the data. This weighs a prior for every family."""
