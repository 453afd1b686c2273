"""Logistic regression in JAX: the true optimum on raw data, fast, as an ordinary JAX function."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi. Each loads when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
