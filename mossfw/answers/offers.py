"""The answer to a search: what was searched for, and one row or the best question."""

import math
from collections import Counter

from mossfw.answers.wording import cell_text, main_slots, search_text, telling_apart
from mossfw.dialog.compose import listing
from mossfw.dialog.policy import answers, decide
from mossfw.linking.access import linker
from mossfw.pipeline.frame import Found, Frame, Proposal
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Slot
from mossfw.schema.values import cell_items

_DETAILS, _ALL_DETAILS = 4, 10
_FEW_ROWS, _SAMPLE, _EXAMPLES = 5, 300, 3


def offer(frame: Frame, found: Found) -> Proposal | None:
    """For a new search, a named row, another row, or a question about the row in view."""
    intents, requests = frame.intents, frame.requests
    describes, restarts = "describe" in intents, "restart" in intents and not found.constraints
    if restarts or not (found.changed or requests or describes):
        return None
    if found.row is None or found.exhausted:
        return Proposal(decide(frame))
    aimless = not (found.constraints or found.specific or found.told)
    name = frame.knowledge.domain.name_slot.get(found.table.name)
    if aimless and not found.changed:
        return Proposal(
            [{"intent": "request", "slot": name.name} if name else {"intent": "clarify"}]
        )
    if aimless and not requests and (question := _narrowing(frame, found)):
        return question
    act = _nothing_beyond(frame, found)
    if found.changed and found.constraints and not found.named and "alternative" not in intents:
        act.append({"intent": "found" if found.count > 1 else "found_one"})
    asked = [i for i in answers(frame) if not name or i["slot"] != name.name] if requests else []
    gives_name = len(asked) < len(requests)
    # Of several columns that a question may mean, the empty ones need no mention.
    if (
        len(asked) > 1
        and "request" in intents
        and asked[0]["intent"] == "inform"
        and not linker(frame.knowledge).profile.lists["pairs"].intersection(frame.words)
    ):
        asked = [item for item in asked if item["intent"] == "inform"]
    if found.changed or found.named or not found.told or gives_name:
        act.append({"intent": "offer", "slot": name.name} if name else {"intent": "offer"})
    most = (
        _ALL_DETAILS if describes else 0 if requests and (found.named or found.told) else _DETAILS
    )
    told = [
        s.name
        for s in main_slots(found.row, found, frame, most, describes)
        if s.name not in requests
    ]
    if found.named and name:
        namesakes = found.table.filter({name.name: [str(found.row.get(name.column))]})
        others = [row for row in namesakes.limit(_FEW_ROWS) if row != found.row]
        for apart in telling_apart([found.row, *others], found, frame) if others else ():
            act.append({"intent": "namesakes"})
            told = list(dict.fromkeys([apart.name] * (apart.name not in requests) + told))
    act += [{"intent": "inform", "slot": slot} for slot in told] + asked
    slots = [found.table.slots[i["slot"]] for i in act if i["intent"] == "inform"]
    fillers = {slot.token: cell_text(found.row, slot, frame) for slot in slots}
    return Proposal(act, fillers | {"<search>": search_text(found, frame)})


def _nothing_beyond(frame: Frame, found: Found) -> Act:
    """The admission, after "anything cheaper?", that the best row is no better than the last."""
    if "beyond" not in frame.intents or found.row is None:
        return []
    name = next(i.get("slot", "") for i in frame.values["user_act"] if i["intent"] == "beyond")
    slot, held = found.table.slots.get(name), found.constraints.get(name)
    focus = frame.previous.memory.get("focus", {}).get(found.table.name)
    last = (focus and found.table.get(focus["key"])) or {}
    if slot and isinstance(held, dict) and last.get(slot.column) == found.row.get(slot.column):
        return [
            {
                "intent": "none_lower" if held.get("pick") == "lowest" else "none_higher",
                "slot": name,
            }
        ]
    return []


def _narrowing(frame: Frame, found: Found) -> Proposal | None:
    """The question whose answer splits the rows most evenly, among those a customer can answer."""
    if found.count <= _FEW_ROWS or any(name in frame.state for name in found.table.slots):
        return None
    rows = list(found.rows.limit(_SAMPLE))
    best: tuple[float, Slot, Counter[str]] | None = None
    for column in linker(frame.knowledge).profile.of_table(found.table.name):
        slot = column.slot
        if slot.kind != "choice" or not slot.searchable or not column.rank:
            continue
        counts = Counter(str(item) for row in rows for item in cell_items(row.get(slot.column)))
        total = counts.total()
        if 1 < len(counts) <= total / 2:
            entropy = -sum(n / total * math.log2(n / total) for n in counts.values())
            # Past a dozen or so values, more only makes the question harder.
            score = min(entropy, 7 - entropy) * min(1, total / len(rows)) + column.rank
            best = (score, slot, counts) if best is None or score > best[0] else best
    if best is None:
        return None
    _, slot, counts = best
    examples = listing(frame.knowledge, [value for value, _ in counts.most_common(_EXAMPLES)], "or")
    return Proposal(
        [{"intent": "request", "slot": slot.name}, {"intent": "examples"}], {"<values>": examples}
    )
