"""Fitting parameters and start values, and choosing one model. It knows no family."""
