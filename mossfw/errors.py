"""The errors mossfw raises. Each message names the culprit, the valid choices and the fix."""

from collections.abc import Iterable


class MossError(Exception):
    """Base of every error that a user can cause and mend."""


class PluginError(MossError):
    """A plugin is missing, broken or clashes with another."""


class PlanError(MossError):
    """The chosen modules do not form a valid graph."""


class DataError(MossError):
    """A domain, table or corpus cannot be read."""


class ModelError(MossError):
    """A run or bundle is missing, damaged or too new."""


class InputError(MossError):
    """A message, correction or saved conversation is refused."""


class UnavailableError(MossError):
    """A database or store cannot be reached now; the same call may work later."""


def choices(names: Iterable[str]) -> str:
    """List the valid names for an error message."""
    return ", ".join(sorted(names)) or "(none)"
