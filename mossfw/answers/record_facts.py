"""Words what a granted record says."""

import re
from datetime import datetime
from typing import Any

from mossfw.answers.record_questions import Questions, questions
from mossfw.db.records import Records, as_text
from mossfw.dialog.compose import listing, phrase, put
from mossfw.dialog.filling import show
from mossfw.dialog.records import Claim, reach, saying
from mossfw.pipeline.frame import Frame, Proposal
from mossfw.schema.domain import RecordSpec, Row, Slot
from mossfw.sheets.headers import header_words, listed
from mossfw.sheets.moments import read_date

SUMMARY = "whereabouts"
"""The kind of question that a key alone is taken to ask."""
_MOST_TOLD, _MOST_LINES = 4, 20
_NUMBER = re.compile(r"-?\d[\d,.]*")


def unanswerable(spec: RecordSpec, claim: Claim, frame: Frame) -> Proposal:
    proposal = saying("clarify_record", spec, claim, frame)
    labels = [slot.label for slot in spec.told if slot.column != spec.key][:8]
    told = listing(frame.knowledge, labels or [phrase(frame.knowledge, "details")], "or")
    return proposal._replace(fillers={**proposal.fillers, "<told>": told})


def tell(records: Records, claim: Claim, frame: Frame) -> Proposal:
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
    for name in claim.get("asks") or [SUMMARY]:
        columns = asking.columns(str(name))
        given = [slot for slot in columns if slot in filled]
        if name == SUMMARY:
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
    if any(slot in slots for slot in asking.columns("status")):
        slots += [slot for slot in filled if _shows_undoing(slot, rows, asking)]
    if any(_currency(slot, rows, asking) for slot in slots):
        slots = [slot for slot in slots if slot not in asking.columns("currency")]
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


def _shows_undoing(slot: Slot, rows: list[Row], asking: Questions) -> bool:
    """Whether the column says that the record was cancelled or refunded, as its status may not."""
    cells, words = [as_text(cell).lower() for cell in _cells(slot, rows)], header_words(slot.label)
    if "status" in words:
        return asking.says("undone", cells)
    is_set = any(cell.strip("0.,£$€ ") not in ("", "no", "n", "false") for cell in cells)
    return is_set and asking.says("undone", words)


def _currency(slot: Slot, rows: list[Row], asking: Questions) -> str:
    """The record's currency, if the column holds sums that name none."""
    if slot.display != "{value}" or slot not in asking.columns("money"):
        return ""
    if not all(_NUMBER.fullmatch(as_text(cell)) for cell in _cells(slot, rows)):
        return ""
    codes = {as_text(cell) for s in asking.columns("currency") for cell in _cells(s, rows)}
    return codes.pop() if len(codes) == 1 else ""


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
    currency = _currency(slot, rows, asking)
    texts = [f"{_shown(row[slot.column], slot, frame)} {currency}".strip() for row in lines]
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
    if slot.display == "{value} pence" and text.isdecimal():
        return f"£{int(text) / 100:,.2f}"
    is_typed = isinstance(cell, float) or (isinstance(cell, bool) and slot.kind == "flag")
    return show(cell if is_typed else " ".join(text.split()), slot, frame.knowledge)
