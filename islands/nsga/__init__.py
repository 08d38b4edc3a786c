"""NSGA-II for any problem over vectors of real numbers."""
