"""Multi-omic outcome models for cancer cohorts, with estimates that hold up on new patients."""

import lazy_loader

# The public names are in __init__.pyi. Each is imported on first use, so commands start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
