"""NARX models, and the elite genetic programming search that finds them."""
