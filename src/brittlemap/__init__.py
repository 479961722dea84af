"""Show where a language model's reasoning breaks. `__init__.pyi` lists the public names."""

import os

import lazy_loader

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime calls its maker when it is imported

# Each name is imported when first used, so that `brittlemap --help` need not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
