"""The answer to a yes/no question about one row, or all in view: Yes or No, and then the fact."""

from mossfw.answers.wording import MOST_COMPARED, cell_text, side_by_side
from mossfw.dialog.compose import listing
from mossfw.dialog.policy import answers
from mossfw.dialog.query import focused
from mossfw.linking.access import linker
from mossfw.pipeline.frame import Found, Frame, Proposal
from mossfw.schema.dialog import Act
from mossfw.schema.values import EITHER, State, cell_items, clauses, strings


def check(frame: Frame, found: Found) -> Proposal | None:
    table, row = found.table, found.row
    items = (item for item in frame.values["user_act"] if item["intent"] == "verify")
    tests = {
        item["slot"]: item["value"]
        for item in items
        if item.get("slot") in table.slots and "value" in item
    }
    if not tests:
        return None
    if is_of_all(frame, found):
        return _check_all(tests, frame, found)
    name = frame.knowledge.domain.name_slot.get(table.name)
    if row is None or found.key is None:
        return Proposal(
            [{"intent": "request", "slot": name.name} if name else {"intent": "clarify"}]
        )
    key, memory = found.key, {}
    if name and found.named and not table.filter(tests).only([key]):
        # Rows that share a name are one product to a customer: any of them will do for a yes.
        namesakes = table.filter({name.name: [str(row.get(name.column))]})
        for key in namesakes.filter(found.constraints).filter(tests).limit(1).keys():  # noqa: SIM118
            row = table.get(key) or row
            memory = {"focus": focused(frame.memory.get("focus", {}), table, key, pinned=True)}
    unwanted = [slot for slot, value in tests.items() if clauses(value) == {"not_about"}]
    keywords = [slot for slot, value in tests.items() if "about" in clauses(value)] + unwanted
    cells = [slot for slot in tests if slot not in keywords]
    empty = [slot for slot in cells if not cell_items(row.get(table.slots[slot].column))]
    itself = table.filter().only([key])
    failed = [
        slot for slot in tests if slot not in empty and not itself.filter({slot: tests[slot]})
    ]
    # An empty cell is no ground for either answer, and nor are words that were not understood.
    # A row that does not mention nuts may still have them.
    unsure = not failed and (empty or unwanted or "ignore" in frame.intents)
    act: Act = [] if unsure else [{"intent": "no" if failed else "yes"}]
    if name and (found.named or not found.told):
        act.append({"intent": "offer", "slot": name.name})
    lacked = [(slot in failed) != (slot in unwanted) for slot in keywords]
    act += [{"intent": "unmentioned" if lacks else "mentioned"} for lacks in lacked]
    told = [slot for slot in cells if not (failed and slot in empty)]
    act += [{"intent": "unknown" if slot in empty else "inform", "slot": slot} for slot in told]
    act += [item for item in answers(frame) if item["slot"] not in cells]
    said = [(s, w) for s in keywords for text in strings(tests[s]) for w in text.split(EITHER)]
    found_words = [word for slot, word in said if itself.filter({slot: {"about": [word]}})]
    words = [word for _, word in said if (word in found_words) != any(lacked)]
    fillers = {table.slots[slot].token: cell_text(row, table.slots[slot], frame) for slot in cells}
    fillers["<words>"] = listing(
        frame.knowledge, [f"“{word}”" for word in words], "or" if any(lacked) else "and"
    )
    return Proposal(act, fillers, [row] if memory else (), memory=memory)


def is_of_all(frame: Frame, found: Found) -> bool:
    lists, opening = linker(frame.knowledge).profile.lists, frame.words[:4]
    # "Is it all inclusive?" is of one row.
    universal = lists["universal"].intersection(opening) and lists["single"].isdisjoint(opening)
    return (
        bool(universal) and not found.named and bool(frame.memory.get("listed") or found.count > 1)
    )


def _check_all(tests: State, frame: Frame, found: Found) -> Proposal:
    """For "do they all have a timer?": Yes with some of the rows, or No with those that fail."""
    table, listed = found.table, frame.memory.get("listed")
    rows = table.filter().only(listed["keys"]) if listed else found.rows
    failing = rows.failing(tests)
    shown = list((failing or rows).limit(MOST_COMPARED))
    slots = [table.slots[slot] for slot in tests]
    act: Act = [{"intent": "no" if failing else "yes"}, {"intent": "comparison"}]
    return Proposal(
        act, {"<rows>": side_by_side(shown, slots, found, frame)}, shown, memory={"listed": listed}
    )
