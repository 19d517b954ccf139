"""Exact, explainable accept / defer / reject decisions from an append-only log.

Start with `create` or `connect`, which give an `Engine`. `View` lists the questions that it answers.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_SUBPACKAGES = ("engine", "events", "projections", "scenarios")

if TYPE_CHECKING:
    from trisect.engine.api import *  # noqa: F403
else:
    # The library loads on first use, so that the command starts quickly.
    def __getattr__(name):
        if name in _SUBPACKAGES:
            return import_module(f"trisect.{name}")
        if name == "__all__":
            return _api().__all__
        # Tools probe for names such as __wrapped__, and that must not load the library.
        if name.startswith("_") or name not in _api().__all__:
            raise AttributeError(f"module 'trisect' has no attribute {name!r}")
        return getattr(_api(), name)

    def __dir__():
        return _api().__all__

    def _api():
        return import_module("trisect.engine.api")
