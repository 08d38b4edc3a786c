"""A model as a dynamic system: stepping, equilibria and linearisation."""
