"""Task-oriented dialog with MOSS. These names are the public API; each loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from mossfw.api import *  # noqa: F403
    from mossfw.sheets.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name == "__all__" or not name.startswith("_"):
        modules = map(import_module, ("mossfw.api", "mossfw.sheets.api"))
        if name == "__all__":
            return [public for api in modules for public in vars(api) if public[0] != "_"]
        for api in modules:
            if hasattr(api, name):
                return getattr(api, name)
    raise AttributeError(f"module 'mossfw' has no attribute {name!r}")
