"""Models and results as text."""
