"""Does dimensionality reducer B give better reductions than A on this data?

The names in ``__all__`` are the public interface, and ``__init__.pyi`` lists them. Everything else is private.
"""

import lazy_loader

# Each name is imported when it is first used, so that a command or a worker loads only the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
