"""Nonlinear system identification on Ray islands.

The public names are those of `__init__.pyi`. They load on first use, so that `islands --help` and workers import only
what they need.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
