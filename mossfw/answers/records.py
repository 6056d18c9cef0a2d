"""Answers about one of a table of people's records, such as an order."""

from datetime import datetime
from typing import Any

from mossfw.answers.record_questions import Asked, Questions, questions
from mossfw.db.records import Records, as_text
from mossfw.dialog.compose import listing, phrase, put
from mossfw.dialog.credentials import Heard, credentials
from mossfw.dialog.filling import show
from mossfw.dialog.records import Claim, claim_of, is_in_view, reach, saying
from mossfw.dialog.requests import requested_action
from mossfw.pipeline.frame import Frame, Proposal
from mossfw.schema.domain import RecordSpec, Row, Slot
from mossfw.sheets.headers import listed
from mossfw.sheets.moments import read_date

_SUMMARY = "whereabouts"
_MOST_TOLD, _MOST_LINES = 4, 20
_SOCIAL = frozenset(
    ["bye", "thanks", "human", "restart", "help", "greet", "affirm", "deny", "acknowledge"]
)


def answer(frame: Frame) -> Proposal | None:
    """The reply to a message that gives a key or a second factor, or asks about a record."""
    return next(filter(None, (_answer(records, frame, False) for records in _by_fit(frame))), None)


def explain(frame: Frame) -> Proposal | None:
    """The reply to what no other aside took: a vague word on a record or, from a bot that has
    nothing to search, what it can do."""
    domain = frame.knowledge.domain
    if (
        frame.payload
        or frame.given
        or "task" in frame.memory
        or frame.intents & {*domain.phrasings}
    ):
        return None
    tables = _by_fit(frame)
    if found := next(filter(None, (_answer(records, frame, True) for records in tables)), None):
        return found
    offers = frame.intents & {"greet", "help", "restart"} or not frame.intents & _SOCIAL
    if domain.tables or not tables or not offers or frame.is_unclear:
        return None
    return saying("record_help", tables[0].spec, _anew(frame), frame)


def _anew(frame: Frame) -> Claim:
    return {"wrong": claim_of(frame).get("wrong"), "awaits": "key"}


def _by_fit(frame: Frame) -> list[Records]:
    """The tables, with first the one that the message names, and then the one in view."""
    last, words = claim_of(frame).get("table"), frame.words
    return sorted(
        frame.knowledge.records.values(),
        key=lambda records: (records.spec.noun not in words, records.spec.name != last),
    )


def _answer(records: Records, frame: Frame, last_resort: bool) -> Proposal | None:
    spec, knowledge = records.spec, frame.knowledge
    claim, asking = claim_of(frame, spec.name), questions(knowledge, spec.name)
    in_view = "table" in claim and is_in_view(frame)
    awaited = claim.get("awaits") if in_view else None
    heard = credentials(knowledge, spec.name).read(frame.text, awaited)
    if not (in_view or heard.key or last_resort or _is_named(heard, asking, spec)):
        return None
    asked, own = asking.read(heard.rest), asking.says("own", heard.rest)
    gives_up = awaited and asking.says("giving_up", frame.words) and not heard.is_marked
    if heard.factor and not heard.key and (gives_up or not _gives_factor(frame, own, awaited)):
        heard = heard._replace(factor="")
    if heard.key and not _gives_key(records, heard, asked, frame, in_view or own):
        heard = Heard(rest=frame.words)
    action = requested_action(frame)
    if action and action.record != spec.name:
        return None
    if heard.key or heard.factor:
        claim = _with(heard, claim, records)
        if asked.names or action:
            claim |= {"asks": [] if action else asked.names}
        if not action and asking.says("change", heard.rest) and "task" not in frame.memory:
            return saying("record_cannot", spec, claim | {"awaits": None}, frame)
        return _tell(records, claim, frame)
    if action or not frame.intents.isdisjoint(
        a.name for a in knowledge.domain.actions if not a.record and not own
    ):
        return None
    if gives_up and "task" not in frame.memory and not (asked.names and "?" in frame.words):
        return saying("record_dropped", spec, {"wrong": claim.get("wrong")}, frame)
    return _without_key(records, claim, asked, frame, in_view, last_resort)


def _is_named(heard: Heard, asking: Questions, spec: RecordSpec) -> bool:
    return asking.says("own", heard.rest) or spec.plural in heard.rest


def _searches(frame: Frame) -> bool:
    """Whether the message was read as giving a value or a row of an ordinary table."""
    slots = frame.knowledge.domain.slot
    items = frame.values.get("user_act", ())
    valued = (item.get("slot") for item in items if "value" in item)
    nouns = {word for table in frame.knowledge.domain.tables for word in (table.noun, table.plural)}
    return any(name in slots and slots[name].table for name in valued) or bool(
        nouns.intersection(frame.words)
    )


def _gives_factor(frame: Frame, own: bool, awaited: str | None) -> bool:
    """A name has no form by which to tell it from "thanks" or from a search."""
    has_form = any(word[0].isdigit() or word == "@" for word in frame.words)
    plain = frame.intents.isdisjoint(("human", "bye", "restart", "help")) and len(frame.words) < 12
    return own or bool(awaited and (has_form or plain))


def _gives_key(records: Records, heard: Heard, asked: Asked, frame: Frame, on_topic: bool) -> bool:
    """Whether a number that nothing marks as a key is one, and no price or party size."""
    if heard.is_marked:
        return True
    task, domain = frame.memory.get("task", {}), frame.knowledge.domain
    if "asked" in task and not claim_of(frame).get("awaits"):
        return False
    of_record = any(action.record and action.name == task.get("name") for action in domain.actions)
    if on_topic:
        return (of_record or not task or bool(claim_of(frame).get("awaits"))) and not (
            asked.unused and _searches(frame)
        )
    if not records.shapes.fits(heard.key) and domain.tables:
        return False
    questioned = any(
        i["intent"] in ("request", "relax") for i in frame.previous.values.get("system_act") or ()
    )
    of_delivery = not {_SUMMARY, "status", "arrival", "shipped", "tracking"}.isdisjoint(asked.names)
    named = any("row" in item for item in frame.values.get("user_act", ()))
    if not domain.tables:
        return not task
    return not (asked.unused or task or named) and (of_delivery or not (asked.names or questioned))


def _with(heard: Heard, claim: Claim, records: Records) -> Claim:
    """The claim after a key or a factor. One record's factor does not serve the next."""
    identity, held = records.shapes.identity, claim.get("key")
    if heard.key and held and identity(heard.key) != identity(str(held)):
        claim = claim | {"factor": None, "held": None}
    if heard.factor and heard.factor != claim.get("factor"):
        claim = claim | {"factor": heard.factor, "held": None}
    return claim | ({"key": heard.key} if heard.key else {})


def _without_key(
    records: Records, claim: Claim, asked: Asked, frame: Frame, in_view: bool, last_resort: bool
) -> Proposal | None:
    spec, words, domain = records.spec, frame.words, frame.knowledge.domain
    asking = questions(frame.knowledge, spec.name)
    own, taught = asking.says("own", words), not frame.intents.isdisjoint(domain.phrasings)
    # A FAQ or the owner's phrasing may know the words that this does not.
    rivalled = taught or (not last_resort and sum(kind.aside for kind in frame.answers) > 1)
    changes = asking.says("change", words)
    if rivalled and (asked.unused or changes):
        return None
    if asking.says("several", words) and not (own and claim.get("key") and asked.names):
        return saying("record_only", spec, _anew(frame) | {"asks": asked.names}, frame)
    alone = not domain.tables and (last_resort or in_view)
    follows = (in_view or alone) and not asking.says("shops", words)
    if not own and not (
        follows and (asked.names or changes) and not (asked.unused and _searches(frame))
    ):
        if (
            alone
            and claim.get("held")
            and asked.unused
            and "?" in words
            and not frame.intents & _SOCIAL
        ):
            return _unclear(spec, claim, frame)
        return None
    if changes:
        dropping = "task" in frame.memory and not own
        return None if dropping else saying("record_cannot", spec, claim | {"awaits": None}, frame)
    if asking.says("another", words):
        claim = _anew(frame)
    elif asked.unused and not asked.names and claim.get("held"):
        return _unclear(spec, claim, frame)
    return _tell(records, claim | {"asks": asked.names}, frame)


def _unclear(spec: RecordSpec, claim: Claim, frame: Frame) -> Proposal:
    proposal = saying("clarify_record", spec, claim, frame)
    labels = [slot.label for slot in spec.told if slot.column != spec.key][:8]
    told = listing(frame.knowledge, labels or [phrase(frame.knowledge, "details")], "or")
    return proposal._replace(fillers={**proposal.fillers, "<told>": told})


def _tell(records: Records, claim: Claim, frame: Frame) -> Proposal:
    """The answer to the claim's questions, or what stands in its way."""
    spec, knowledge = records.spec, frame.knowledge
    rows, proposal = reach(records, claim, frame)
    if not rows:
        return proposal
    asking, told = questions(knowledge, spec.name), spec.told
    filled = [slot for slot in told if slot.column != spec.key and _cells(slot, rows)]
    slots: list[Slot] = []
    blank: list[str] = []
    withheld: list[str] = []
    for name in claim.get("asks") or [_SUMMARY]:
        columns = asking.columns(str(name))
        given = [slot for slot in columns if slot in filled]
        if name == _SUMMARY:
            given += (
                []
                if given[1:]
                else [s for s in filled if s.column not in spec.personal][:_MOST_TOLD]
            )
        elif not given:
            hidden = columns and not any(slot in told for slot in columns)
            label = columns[0].label if len(columns) == 1 else asking.label(str(name))
            (withheld if hidden else blank).append(label)
        slots += given + [slot for slot in asking.added(str(name)) if slot in filled]
    shown = {slot.column: slot for slot in slots}.values()
    pair, stop = phrase(knowledge, "pair"), knowledge.language.get("spelling", {}).get("stop", ".")
    facts = (
        put(pair, label=s.label[:1].upper() + s.label[1:], value=_value(s, rows, asking, frame))
        for s in shown
    )
    fillers = {
        "<facts>": " ".join(fact.removesuffix(stop) + stop for fact in facts),
        "<blank>": listing(knowledge, blank, "or"),
        "<withheld>": listing(knowledge, withheld, "or"),
    }
    parts = {"record": shown, "record_blank": blank, "record_withheld": withheld}
    act = [{"intent": intent} for intent, part in parts.items() if part] or proposal.act
    record = {slot.column: _entity(slot, rows) for slot in (spec.column(spec.key), *told)}
    return proposal._replace(act=act, fillers={**proposal.fillers, **fillers}, record=record)


def _is_empty(cell: Any) -> bool:
    return (text := as_text(cell)) in ("", "[]") or text.lower() in listed("missing")


def _cells(slot: Slot, rows: list[Row]) -> list[Any]:
    return [row[slot.column] for row in rows if not _is_empty(row[slot.column])]


def _entity(slot: Slot, rows: list[Row]) -> Any:
    """A column's cell as JSON, or a list of each line's where they differ."""

    def plain(cell: Any) -> Any:
        return None if _is_empty(cell) else cell if type(cell) in (int, bool) else as_text(cell)

    cells = [plain(row[slot.column]) for row in rows]
    given = [cell for cell in dict.fromkeys(cells) if cell is not None]
    return cells if given[1:] else next(iter(given), None)


def _value(slot: Slot, rows: list[Row], asking: Questions, frame: Frame) -> str:
    """A column's value for the record: once if its lines agree, else for each line's item."""
    knowledge, told = frame.knowledge, rows[0].keys()
    lines = [row for row in rows if not _is_empty(row[slot.column])]
    texts = [_shown(row[slot.column], slot, frame) for row in lines]
    items = [s for s in asking.columns("items") if s.column in told][:1]
    # Two lines of one each are two, though their quantities agree.
    counted = slot.kind == "number" and slot in (
        *asking.columns("quantity"),
        *asking.columns("line"),
    )
    if len(set(texts)) == 1 and not (counted and texts[1:]):
        return texts[0]
    if items and slot not in items:
        names = (_shown(row[items[0].column], items[0], frame) for row in lines)
        texts = [
            text + put(phrase(knowledge, "search"), value=name)
            for text, name in zip(texts, names, strict=True)
        ]
    more = [put(phrase(knowledge, "value.more"), value=len(texts) - _MOST_LINES)]
    return listing(knowledge, texts[:_MOST_LINES] + more * (len(texts) > _MOST_LINES))


def _shown(cell: Any, slot: Slot, frame: Frame) -> str:
    """As the table writes it, but for a date with its year first, whose reading is certain."""
    if isinstance(cell, list):
        return listing(frame.knowledge, [_shown(item, slot, frame) for item in cell])
    if isinstance(cell, dict):
        return " ".join(_shown(part, slot, frame) for part in cell.values())
    text = str(cell.replace(microsecond=0)) if isinstance(cell, datetime) else as_text(cell)
    if text[:4].isdigit() and "-" in text and (day := read_date(text, "")):
        return show(day, Slot(slot.name, "date", slot.table), frame.knowledge)
    is_typed = isinstance(cell, float) or (isinstance(cell, bool) and slot.kind == "flag")
    return show(cell if is_typed else " ".join(text.split()), slot, frame.knowledge)
