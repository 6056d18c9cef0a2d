"""Task-oriented dialog with MOSS. These names are the public API; each loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from mossfw.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    api = None if name.startswith("_") and name != "__all__" else import_module("mossfw.api")
    if name == "__all__":
        return [public for public in vars(api) if not public.startswith("_")]
    if api is None or not hasattr(api, name):
        raise AttributeError(f"module 'mossfw' has no attribute {name!r}")
    return getattr(api, name)
