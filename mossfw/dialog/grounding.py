"""Decides whether a template is true of the database result, and answers what was asked."""

from collections.abc import Iterator
from itertools import islice

from mossfw.db.table import cell_items
from mossfw.dialog.templates import COUNT, Template
from mossfw.pipeline.frame import Found, Frame
from mossfw.schema.domain import Slot

# Options are drawn from this many matching rows, so that a turn's cost does not follow the table's.
_ROWS_FOR_OPTIONS = 30


def objection(template: Template, frame: Frame) -> str | None:
    """Why the template may not be the reply, or None if it may."""
    if template.broken:
        return "it is malformed"
    found = frame.found
    if found is None:
        return next(_without_table(template, frame), None)
    if template.literal:
        return "it states a value or number in its own words"
    busy = found.changed or bool(frame.requests)
    if "bye" in template.cues and (busy or not _leaving(frame)):
        return "it ends a conversation that the user has not ended"
    if any(slot.table != found.table.name for slot in template.told):
        return "it speaks of another table"
    reasons = _with_rows if found.count else _without_rows
    return next(reasons(template, frame, found, busy), None)


def _leaving(frame: Frame) -> bool:
    return "user_act" not in frame.values or bool(frame.intents & {"bye", "thanks", "deny"})


def _without_table(template: Template, frame: Frame) -> Iterator[str]:
    if any(slot.name not in frame.state for slot in template.told) or template.listed:
        yield "no table holds the value"
    if COUNT in template.tokens:
        yield "no table holds the count"
    if frame.requests:
        yield "no table holds the answer"
    if frame.knowledge.domain.lacks_its_table and (template.literal or template.cues - {"bye"}):
        yield "it reports on a table that the bot does not have"


def _describes_search(template: Template, found: Found) -> bool:
    """A claim about how many there are holds for the whole search, not for a part of it."""
    named = {slot.name for slot in template.told}
    simple = all(isinstance(value, str) for value in found.constraints.values())
    return not named & found.constraints.keys() or (simple and named >= found.constraints.keys())


def _without_rows(template: Template, frame: Frame, found: Found, busy: bool) -> Iterator[str]:
    if template.listed or COUNT in template.tokens or template.cues & {"only", "several"}:
        yield "it counts or lists rows, and none matches"
    if any(slot.name not in found.constraints for slot in template.told):
        yield "it speaks of a row, and none matches"
    if frame.requests and not found.changed:
        yield "it answers for a row, and none matches"
    if "none" not in template.cues and (busy or template.told):
        yield "it does not say that nothing matches"
    if not _describes_search(template, found) or (found.named and template.told):
        yield "it denies more than was searched for"
    if any(slot.name not in found.constraints for slot in template.spoken):
        yield "it blames a constraint that was not given"


def _with_rows(template: Template, frame: Frame, found: Found, busy: bool) -> Iterator[str]:
    row = found.row or {}
    name = frame.knowledge.domain.name_slot.get(found.table.name)
    names_row = name in template.told if name else bool(template.told)
    counts = COUNT in template.tokens or template.cues & {"only", "several"}
    if found.exhausted:
        yield "there is no other row"
    if "none" in template.cues:
        yield "it says that nothing matches, and something does"
    if counts and (found.specific or not _describes_search(template, found)):
        yield "it counts something other than the search"
    if counts and ("only" in template.cues) != (found.count == 1):
        yield "it gets the number of matches wrong"
    for slot in template.told:
        if not cell_items(row.get(slot.column)):
            yield f"the row has no {slot.name}"
        shared = isinstance(found.constraints.get(slot.name), str)
        if not (shared or names_row or (found.told and not counts)):
            yield "it tells of a row that it has not named"
        if counts and not shared and not names_row:
            yield "it gives one row's value to all"
    if any(slot.kind == "flag" for slot in template.spoken):
        yield "it answers yes or no in its own words"
    if frame.requests and not (names_row or found.told):
        yield "it answers for a row that it has not named"
    asked = [slot for slot in template.asked if slot.table == found.table.name]
    if any(not slot.searchable or slot.name in frame.state for slot in asked):
        yield "it asks what needs no asking"
    for listed, count in template.listed.items():
        if len(options(found, frame.knowledge.domain.slot[listed], count)) < count:
            yield "it lists more options than there are"
    if found.named and found.changed and found.constraints:
        # Asked whether a named row has something, a bare offer would read as a yes.
        asked_of_it = (
            s for s in found.constraints if frame.state[s] != frame.previous_state.get(s)
        )
        if not {slot.name for slot in template.told}.issuperset(asked_of_it):
            yield "it does not tell what was asked of the row"
    if found.changed and not names_row:
        if found.specific or not (frame.requests or (asked and found.count > 1)):
            yield "it neither offers a row nor narrows the search"
    elif frame.requests and not any(slot.name in frame.requests for slot in template.told):
        yield "it answers nothing that was asked"


def options(found: Found, slot: Slot, count: int) -> list[str]:
    """Up to `count` different values that the matching rows have."""
    values: dict[str, None] = {}
    for row in islice(found.table.each(found.rows), _ROWS_FOR_OPTIONS):
        values |= dict.fromkeys(map(str, cell_items(row.get(slot.column))))
        if len(values) >= count:
            break
    return list(values)[:count]
