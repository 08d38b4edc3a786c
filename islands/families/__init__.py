"""Kinds of model, one package each, and what they share."""
