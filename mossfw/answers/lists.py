"""Answers about all the rows of a search: their number, a list of them, or a column's values."""

from attrs import evolve

from mossfw.answers.wording import main_slots, row_text, search_text, telling_apart
from mossfw.dialog.compose import listing, phrase, put
from mossfw.dialog.filling import show
from mossfw.dialog.query import best_first, pointed_at
from mossfw.pipeline.frame import Found, Frame, Proposal
from mossfw.schema.dialog import Act
from mossfw.schema.values import State, clauses

_PAGE, _LONGEST_PAGE, _DETAILS, _MOST_VALUES = 5, 20, 2, 20


def count(frame: Frame, found: Found) -> Proposal | None:
    if not found.count or found.named:
        return None
    if any("pick" in clauses(item.get("value", "")) for item in frame.values["user_act"]):
        return None  # The offer of the best row tells the number too.
    intent = "found" if found.count > 1 else "found_one"
    return Proposal([{"intent": intent}], {"<search>": search_text(found, frame)})


def list_rows(frame: Frame, found: Found) -> Proposal | None:
    """A page of the rows. "More" goes on from the last page, for as long as the search holds."""
    items = [item for item in frame.values["user_act"] if item["intent"] in ("list", "more")]
    last = frame.memory.get("listed", {})
    returns = "back" in frame.intents and last and not pointed_at(frame, found.table)
    if not (items or returns) or not found.count or found.named:
        return None
    goes_on = "more" in frame.intents and last.get("search") == found.constraints
    start = last["start"] + len(last["keys"]) if goes_on else 0
    if start >= found.count:
        return Proposal([{"intent": "exhausted"}])
    asked = next((i["value"] for i in items if str(i.get("value", "")).isdecimal()), None)
    asked = len(last["keys"]) if returns else asked
    # A few more than a page are not worth another turn.
    size = int(asked or (found.count if found.count - start <= 2 * _PAGE else _PAGE))
    rows = best_first(found.rows, found.constraints).limit(start + min(max(size, 1), _LONGEST_PAGE))
    keys, page = rows.keys()[start:], list(rows)[start:]
    requested = [found.table.slots[name] for name in frame.requests if name in found.table.slots]
    apart = telling_apart(page, found, frame)
    details = (requested or main_slots(row, found, frame, _DETAILS) for row in page)
    texts = [
        row_text(row, [*apart, *(s for s in slots if s not in apart)], found, frame)
        for row, slots in zip(page, details, strict=True)
    ]
    entry = phrase(frame.knowledge, "entry")
    lines = [put(entry, number=number, value=text) for number, text in enumerate(texts, start + 1)]
    act: Act = [] if goes_on else [{"intent": "found" if found.count > 1 else "found_one"}]
    act += [
        {"intent": "list"},
        *[{"intent": "list_more"}] * (start + len(page) < found.count and not asked),
    ]
    fillers = {"<search>": search_text(found, frame), "<rows>": " ".join(lines)}
    listed = {"search": found.constraints, "start": start, "keys": keys}
    return Proposal(act, fillers, page, memory={"listed": listed})


def values(frame: Frame, found: Found) -> Proposal | None:
    """A column's values among the rows, the commonest first; for numbers, their range."""
    names = (item.get("slot") for item in frame.values["user_act"] if item["intent"] == "values")
    slot = next((found.table.slots[name] for name in names if name in found.table.slots), None)
    if slot is None or not found.count:
        return None
    knowledge = frame.knowledge
    # After "Hondas", "what brands do you have?" asks for the others too.
    given = {item.get("slot") for item in frame.values["user_act"] if "value" in item}
    rest = unordered({s: v for s, v in found.constraints.items() if s != slot.name or s in given})
    if not found.named:
        found = evolve(found, constraints=rest, rows=found.table.filter(rest))
    counts = found.rows.tally(slot.name)
    if not counts:
        return Proposal([{"intent": "unknown", "slot": slot.name}])
    numbers = sorted(item for item in counts if not isinstance(item, str))
    if len(numbers) > _MOST_VALUES:
        text = show({"min": numbers[0], "max": numbers[-1]}, slot, knowledge)
    else:
        usual = numbers or [item for item, _ in counts.most_common(_MOST_VALUES)]
        texts = [show(item, slot, knowledge) for item in usual]
        more = [put(phrase(knowledge, "value.more"), value=len(counts) - len(usual))]
        text = listing(knowledge, texts + more * (len(counts) > len(usual)))
    fillers = {"<search>": search_text(found, frame), "<values>": text}
    return Proposal([{"intent": "values", "slot": slot.name}], fillers)


def unordered(constraints: State) -> State:
    """The constraints without their superlatives."""
    left = {
        slot: {c: part for c, part in v.items() if c != "pick"} if isinstance(v, dict) else v
        for slot, v in constraints.items()
    }
    return {slot: value for slot, value in left.items() if value}
