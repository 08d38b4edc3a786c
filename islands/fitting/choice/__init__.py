"""The choice of one model from a search's finalists."""
