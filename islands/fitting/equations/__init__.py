"""Sums of products of signals in compiled form: their step, their free runs and their derivatives."""
