"""Placeholders in: turns a recorded response into a template."""

from typing import Any, NamedTuple

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.filling import reply_inputs
from mossfw.dialog.query import Focus, focused
from mossfw.dialog.templates import COUNT, templates
from mossfw.pipeline.frame import Frame, InputToken
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import cell_items
from mossfw.text.lexicon import Mention
from mossfw.text.tokens import key, tokenize

# Long cells, such as addresses, are also found by their first words.
_SHORTEST_PREFIX, _LONGEST_CELL = 3, 60
_SHORTEST_CELL = 4
"""In characters; the others are in words."""
_SEPARATORS = (",", "、")


class Recorded(NamedTuple):
    tokens: list[str]
    input_tokens: list[InputToken]
    exact: bool
    """False if a value was inflected or misspelt, so that another would not fit in its place."""
    memory: dict[str, Any]
    """The focus, if the text names a row."""


class _Cells:
    """The text columns' cells without spacing or punctuation, which agents retype freely."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.slots: dict[str, list[Slot]] = {}
        self.starts: set[str] = set()
        for table in knowledge.tables.values():
            for slot in table.slots.values():
                if slot.kind == "text":
                    for cell in {
                        str(c) for r in table.rows for c in cell_items(r.get(slot.column))
                    }:
                        self._add([t for t in tokenize(cell) if t[0].isalnum()], slot)

    def _add(self, words: list[str], slot: Slot) -> None:
        words = words[:_LONGEST_CELL]
        for end in range(min(_SHORTEST_PREFIX, len(words)), len(words) + 1):
            squashed = "".join(words[:end])
            if len(squashed) >= (_SHORTEST_CELL if end == len(words) else 10):
                self.starts.add(squashed[:_SHORTEST_CELL])
                if slot not in (held := self.slots.setdefault(squashed, [])):
                    held.append(slot)

    def longest(self, tokens: list[str], start: int) -> tuple[int, list[Slot]] | None:
        found, squashed = None, ""
        for end in range(start, min(len(tokens), start + _LONGEST_CELL)):
            if tokens[end][0].isalnum():
                squashed += tokens[end]
                if squashed in self.slots:
                    found = (end + 1, self.slots[squashed])
                elif (
                    len(squashed) >= _SHORTEST_CELL and squashed[:_SHORTEST_CELL] not in self.starts
                ):
                    break
            elif not squashed:
                break
        return found


def delexicalize(text: str, frame: Frame) -> Recorded:
    knowledge = frame.knowledge
    if _Cells not in knowledge.memo:
        knowledge.memo[_Cells] = _Cells(knowledge)
    cells: _Cells = knowledge.memo[_Cells]
    words = tokenize(text)
    found = knowledge.lexicon.find(words, list(map(knowledge.lexicon.respell, words)))
    mentions = {mention.start: mention for mention in found if mention.value}
    spans: list[tuple[str, str | None]] = []
    doubtful: dict[int, list[Slot]] = {}
    exact, start = True, 0
    while start < len(words):
        mention, cell = mentions.get(start), cells.longest(words, start)
        if cell and (not mention or cell[0] > mention.end):
            spans.append((_likeliest(cell[1], frame).token, None))
            inside = words[start : cell[0]]
            closes = inside.count("(") > inside.count(")") and words[cell[0] : cell[0] + 1] == [")"]
            start = cell[0] + closes
        elif mention and (slots := _meant(mention, found, frame)):
            slot = _likeliest(slots, frame)
            if len(twins := [s for s in slots if (s.table, s.kind) == (slot.table, slot.kind)]) > 1:
                doubtful |= {len(spans): twins} if slot.table else {}
            spans.append((slot.token, mention.value))
            exact &= mention.exact or slot.kind == "name"
            start = mention.end
        else:
            spans.append((words[start], None))
            start += 1
    row, focus = _row_named(spans, frame)
    for place, twins in doubtful.items():
        holder = _holder(twins, spans[place][1] or "", row or {})
        spans[place] = (holder.token, spans[place][1]) if holder else spans[place]
        exact &= holder is not None
    if knowledge.tables:
        spans = _with_numbers(spans, row, frame)
    template = templates(knowledge).of_tokens(tuple(token for token, _ in spans))
    # A template always ends in a stop, which the text may lack.
    values = [*(value for _, value in spans), None][: len(template.tokens)]
    inputs = reply_inputs(template, values, knowledge)
    tokens = _without_repeats([token for token, _ in spans], frame)
    return Recorded(tokens, inputs, exact, {"focus": focus} if focus else {})


def _meant(mention: Mention, mentions: list[Mention], frame: Frame) -> list[Slot]:
    """The slots that a mention may be a value of.

    A number that several slots take is one's only before a word for it: "4 stars", not "4 hotels".
    """
    names = mention.slots
    if len(names) > 1 and mention.value.isdigit():
        after = (m for m in mentions if not m.value and 0 <= m.start - mention.end <= 1)
        names = tuple(name for other in after for name in other.slots if name in names)
    is_meant = names and _is_meant(mention.value, names[0], frame)
    return [frame.knowledge.domain.slot[name] for name in names] if is_meant else []


def _holder(slots: list[Slot], value: str, row: Row) -> Slot | None:
    """Which of columns that share values, as origin and destination do, has it in the row."""
    return next((slot for slot in slots if key(str(row.get(slot.column))) == value), None)


def _is_meant(value: str, first_slot: str, frame: Frame) -> bool:
    """A one-word name that is also a word, such as "Ask", counts only if its row fits in part."""
    slot, found = frame.knowledge.domain.slot[first_slot], frame.found
    if slot.kind != "name" or " " in value or not found or slot.table != found.table.name:
        return True
    named = found.table.filter({slot.name: [value]})
    return any(named.filter({name: wanted}) for name, wanted in found.constraints.items())


def _likeliest(slots: list[Slot], frame: Frame) -> Slot:
    table = frame.found.table.name if frame.found else None
    return max(slots, key=lambda slot: (slot.name in frame.requests, slot.table == table))


def _row_named(spans: list[tuple[str, str | None]], frame: Frame) -> tuple[Row | None, Focus]:
    """The first row that the text names, and the focus on it; else the query's row."""
    found = frame.found
    for token, value in spans:
        slot = frame.knowledge.domain.slot_by_token.get(token)
        if slot and slot.kind == "name" and slot.table and value:
            table, called = frame.knowledge.tables[slot.table], {slot.name: [value]}
            fitting = found.rows.filter(called) if found and found.table is table else None
            for row_key in (fitting or table.filter(called)).limit(1).keys():  # noqa: SIM118
                return table.get(row_key), focused(frame.memory.get("focus", {}), table, row_key)
    return found.row if found else None, {}


def _with_numbers(
    spans: list[tuple[str, str | None]], row: Row | None, frame: Frame
) -> list[tuple[str, str | None]]:
    """A number is a column of the row, with its unit, or else a count of rows."""
    knowledge = frame.knowledge
    columns = frame.found.table.slots.values() if frame.found else ()
    numeric = {row.get(s.column): s for s in columns if s.kind == "number"} if row else {}
    result: list[tuple[str, str | None]] = []
    unit: list[str] = []
    for token, value in spans:
        number = knowledge.number(token)
        if unit and token == unit.pop(0):
            continue
        unit = []
        if number is not None and number in numeric:
            before, _, after = numeric[number].display.partition("{value}")
            if result and before and result[-1][0] == key(before):
                result.pop()
            unit = tokenize(after)
            result.append((numeric[number].token, None))
        elif number is not None and number > 1 and (not frame.found or number == frame.found.count):
            result.append((COUNT, None))
        else:
            result.append((token, value))
    return result


def _without_repeats(tokens: list[str], frame: Frame) -> list[str]:
    """One placeholder stands for all the items of a list cell that was asked for."""
    result: list[str] = []
    for token in tokens:
        if token[1:-1] in frame.requests and token in result[-2:]:
            if result[-1] in _SEPARATORS:
                result.pop()
            if result[-1] == token:
                continue
        result.append(token)
    return result
