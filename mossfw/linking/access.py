"""The way to a table's linker. A bot that has none starts sooner for not importing it."""

from typing import TYPE_CHECKING

from mossfw.db.knowledge import Knowledge

if TYPE_CHECKING:
    from mossfw.linking.linker import Linker

FOREIGN = "other_unit"
"""The role of a sum in a currency that the table does not use, and its intent in an act."""


def linker(knowledge: Knowledge) -> "Linker":
    if linker not in knowledge.memo:
        from mossfw.linking.linker import Linker

        knowledge.memo[linker] = Linker(knowledge)
    return knowledge.memo[linker]
