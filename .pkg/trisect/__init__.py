"""Exact, explainable accept / defer / reject decisions from an append-only log."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trisect.engine.api import *  # noqa: F403
else:
    # The library loads on first use, so that the command starts quickly.
    def __getattr__(name):
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module 'trisect' has no attribute {name!r}")
        if name in ("engine", "events", "projections", "scenarios"):
            return import_module(f"trisect.{name}")
        api = import_module("trisect.engine.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'trisect' has no attribute {name!r}")
        return getattr(api, name)

    def __dir__():
        return __getattr__("__all__")
