"""Which package's code runs a domain's actions."""

from collections.abc import Mapping, Sequence

from mossfw.pipeline.registry import Registry, declared_by, installed
from mossfw.schema.domain import Domain, Row

_CORE = "mossfw"

Tables = Mapping[str, Sequence[Row]]


def action_packages(domain: Domain, tables: Tables) -> dict[str, str]:
    """The installed package that has each action's code, for the actions that have any.

    A plugin's action serves any domain that uses its name. The demo's books nothing, so it serves
    the demo alone, and there no plugin's replaces it.
    """
    names = {spec.name for spec in domain.actions if not spec.url}
    entries = [e for e in installed().entries if e.kind == "action" and e.name in names]
    own = [entry for entry in entries if entry.package == _CORE]
    demo = {entry.name for entry in own} if own and _is_demo(domain, tables) else set()
    registry = Registry()
    registry.entries = [e for e in entries if (e.package == _CORE) == (e.name in demo)]
    return {name: registry.entry("action", name).package for name in registry.names("action")}


def usable_packages(stored: Mapping[str, str], domain: Domain, tables: Tables) -> dict[str, str]:
    """A model's stored packages, with a plugin's or none where it was given the demo's wrongly."""
    if _CORE not in stored.values() or _is_demo(domain, tables):
        return dict(stored)
    others = {name: package for name, package in stored.items() if package != _CORE}
    return action_packages(domain, tables) | others


def _is_demo(domain: Domain, tables: Tables) -> bool:
    """A user's folder may be called "demo" too, so most rows must be the invented restaurants."""
    demo = declared_by(_CORE, "domain", "demo").load(None)
    invented = {row["name"] for rows in demo.tables.values() for row in rows}
    held = [str(row.get("name")) in invented for rows in tables.values() for row in rows]
    return domain.name == demo.name and 2 * sum(held) > len(held)
