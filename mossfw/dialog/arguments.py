"""An action's dates, times and counts: read from the user's words, and worded for the read-back.

The state holds what the network copied, which may be a part of a phrase. So `memory["heard"]` holds
the whole phrase and its value for each such slot, for as long as the state's value stays the same.
"""

import datetime
from collections.abc import Sequence
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.credentials import codes_in, record_rules
from mossfw.dialog.filling import show
from mossfw.dialog.remarks import Stage, reads_clauses, weigh
from mossfw.pipeline.frame import Frame
from mossfw.schema.domain import Slot
from mossfw.schema.values import DONTCARE
from mossfw.sheets.headers import header_words, listed
from mossfw.text.phrases import Phrase, part_of_day
from mossfw.text.tokens import key, tokenize

_READ_KINDS = ("date", "time", "count", "number")
_FROM_TEXT: dict[str, Any] = {
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
}
_QUANTITIES = frozenset(["quantity", "qty", "units", "copies", "pieces", "items"])
_NIGHT_ENDS = datetime.time(5)


def today_of(frame: Frame) -> datetime.date:
    return frame.today or datetime.date.today()


def time_now() -> datetime.datetime:
    return datetime.datetime.now().replace(second=0, microsecond=0)


def is_read(slot: Slot) -> bool:
    """Whether the slot's value reaches an action parsed."""
    return slot.table is None and slot.kind in _READ_KINDS


def is_quantity(slot: Slot) -> bool:
    """Whether the slot counts the goods that an action is about."""
    return is_read(slot) and not _QUANTITIES.isdisjoint(header_words(f"{slot.column} {slot.label}"))


def parse_argument(
    said: Any,
    slot: Slot,
    knowledge: Knowledge,
    today: datetime.date | None = None,
    part: str | None = None,
    earlier: Any = None,
) -> Any:
    """The value of what was said, or None if it is not one value of the slot's kind."""
    if slot.table is not None:
        return said
    if not isinstance(said, str):
        return None
    words, reader = tokenize(said), knowledge.phrases
    if slot.kind == "date":
        order = knowledge.domain.date_order
        return reader.date(words, today or datetime.date.today(), order, earlier)
    if slot.kind == "time":
        return reader.time(words, part, earlier)
    if slot.kind == "count":
        count = reader.count(words, earlier)
        return None if count == 0 and is_called(slot, ("party", "some"), knowledge) else count
    return reader.number(words) if slot.kind == "number" else said


def is_called(slot: Slot, cues: Sequence[str], knowledge: Knowledge) -> bool:
    """Whether the slot's column or label holds a word of one of the cues."""
    return bool(knowledge.cues_in(cues, tokenize(f"{slot.column} {slot.label}")))


def argument(slot: Slot, frame: Frame, default: Any = None) -> tuple[bool, Any]:
    """Whether the user has given the slot, and its value, which is None if it cannot be read."""
    said = frame.state.get(slot.name)
    entry = frame.memory.get("heard", {}).get(slot.name)
    if entry and entry["state"] == said:
        return bool(entry["said"]), _value(entry, slot)
    said = default if said in (None, DONTCARE) else said
    days = (v for s, v in frame.state.items() if frame.knowledge.domain.slot[s].kind == "date")
    part = part_of_day(tokenize(" ".join(map(str, days)))) or frame.memory.get("part_of_day")
    return said is not None, parse_argument(said, slot, frame.knowledge, today_of(frame), part)


def day_and_time(slots: Sequence[Slot]) -> tuple[Slot, Slot] | None:
    """The two slots that name one moment, if there is one date and one time."""
    days, times = ([s for s in slots if is_read(s) and s.kind == k] for k in ("date", "time"))
    return (days[0], times[0]) if len(days) == len(times) == 1 else None


def after_midnight(arguments: dict[str, Any], day: Slot, time: Slot, frame: Frame) -> None:
    """Move the date on by a day for "Friday night at 1" and "Friday at midnight"."""
    heard = frame.memory.get("heard", {})
    night = any(heard.get(slot.name, {}).get("night") for slot in (day, time))
    if night and arguments[time.column] < _NIGHT_ENDS and arguments[day.column] < datetime.date.max:
        arguments[day.column] += datetime.timedelta(1)


def forget(slots: Sequence[Slot], frame: Frame) -> dict[str, Any]:
    """The memory that has the slots asked for again. "The day after" counts from the old value."""
    entries = {s.name: _forgotten(s, argument(s, frame)[1], frame) for s in slots if is_read(s)}
    return {"heard": frame.memory.get("heard", {}) | entries or None}


def _forgotten(slot: Slot, earlier: Any, frame: Frame) -> dict[str, Any]:
    stated = frame.state.get(slot.name)
    return {"state": stated, "said": "", "value": None, "earlier": _as_json(earlier)}


def _is_reference(slot: Slot, knowledge: Knowledge) -> bool:
    if (_is_reference, slot.name) not in knowledge.memo:
        words = header_words(f"{slot.column} {slot.label}")
        named = words[-1] in listed("references") or words[-1] in record_rules(knowledge)["kinds"]
        knowledge.memo[_is_reference, slot.name] = named and listed("contacts").isdisjoint(words)
    return knowledge.memo[_is_reference, slot.name]


def hear_texts(
    frame: Frame, slots: Sequence[Slot], task: dict[str, Any] | None, requested: bool, quits: bool
) -> dict[str, Any]:
    """The entries for the action's own texts that overrule the state.

    A reference, such as an order's number, is taken whole and as it was typed: from the request
    itself, from the answer to its question, or from a correction. No text is what `quits`.
    """
    entries, knowledge, asked = {}, frame.knowledge, (task or {}).get("asked")
    own = [slot for slot in slots if slot.table is None and slot.kind in ("text", "choice")]
    cited = [slot for slot in own if slot.open and _is_reference(slot, knowledge)]
    for slot in own if reads_clauses(frame) else ():
        stated = frame.state.get(slot.name)
        changed = stated != frame.previous_state.get(slot.name)
        codes = codes_in(frame.text) if slot in cited else []
        if asked != slot.name:  # Not the 2 of "I ordered 2 by mistake".
            codes = [code for code in codes if code[2:] or code in frame.words[-2:]]
        corrects = "read_back" in (task or {}) and len(slots) == 1 and "?" not in frame.words
        meant = asked == slot.name or (cited == [slot] and (requested or corrects))
        if codes and meant and not (codes[1:] and changed):
            entries[slot.name] = {"state": stated, "said": codes[0], "value": codes[0]}
        elif (changed and (quits or (requested and slot in cited))) or (
            requested and slot in cited and knowledge.has_cue("other_one", frame.words)
        ):
            entries[slot.name] = _forgotten(slot, None, frame)
    return entries


def hear(
    frame: Frame, slots: Sequence[Slot], task: dict[str, Any] | None, eager: bool
) -> tuple[bool, dict[str, Any]]:
    """Whether the message gives any of the slots, and the memory of what has been heard.

    Unless `eager`, it is read only for the slots that the network changed.
    """
    knowledge, state, before = frame.knowledge, frame.state, frame.previous_state
    heard = {
        name: entry
        for name, entry in frame.memory.get("heard", {}).items()
        if entry["state"] == before.get(name) and "restart" not in frame.intents
    }
    changed = [slot for slot in slots if state.get(slot.name) != before.get(slot.name)]
    words = _without_names(frame) if eager or changed else frame.words
    part = part_of_day(words)
    said: dict[str, list[Phrase]] = {}
    if "state" in frame.given:  # A correction or a button is exact.
        heard = {name: entry for name, entry in heard.items() if entry["state"] == state.get(name)}
        changed = []
    elif eager or changed:
        said = _assign(words, slots, changed, (task or {}).get("asked"), frame)
    wanted = slots if eager else changed
    doubtful = _drop_remarks(said, wanted, words, heard, task, frame) if wanted else ()
    whole = {s.kind for s in wanted if s.name in said} >= {"date", "time"}
    memory = {"part_of_day": part or (None if whole else frame.memory.get("part_of_day"))}
    gave = False
    for slot in wanted:
        old, stated = heard.get(slot.name), state.get(slot.name)
        if slot in doubtful:
            heard[slot.name], gave = _forgotten(slot, _earlier(slot, old, frame), frame), True
        elif slot.name in said:
            earlier = _earlier(slot, old, frame) if task else None
            vague = old["said"] if task and old and old["value"] is None else ""
            usual = part or (None if earlier else memory["part_of_day"])
            heard[slot.name] = _entry(slot, said[slot.name], words, vague, earlier, usual, frame)
            if slot.kind == "time" and earlier and old and "am" not in words:  # "An hour later".
                heard[slot.name]["night"] |= old.get("night", False)
            gave = True
        elif slot.kind == "time" and part and old and old["said"]:
            # "No, in the morning" overrules the "pm" of before, which a new date does not.
            clock = None if said else _value(old, slot)
            text = f"{clock.hour % 12 or 12}:{clock.minute:02}" if clock else old["said"]
            value = _as_json(parse_argument(text, slot, knowledge, part=part))
            heard[slot.name] = old | {"state": stated, "value": value}
            gave |= value != old["value"]
        elif slot in changed and stated is not None and _is_stray(stated, words, old, frame):
            value = _as_json(_earlier(slot, None, frame))
            kept = old or {"said": before.get(slot.name, "") if value else "", "value": value}
            heard[slot.name] = kept | {"state": stated}
    heard = {name: entry for name, entry in heard.items() if entry["state"] == state.get(name)}
    return gave, memory | {"heard": heard or None}


def _drop_remarks(
    said: dict[str, list[Phrase]],
    slots: Sequence[Slot],
    words: list[str],
    heard: dict[str, Any],
    task: dict[str, Any] | None,
    frame: Frame,
) -> list[Slot]:
    """Take from `said` what is only remarked on. Returns the slots that must be asked for again."""
    knowledge, doubtful = frame.knowledge, []
    regroups = knowledge.cues_in(("party_change", "withdraw"), words) == ["party_change"]
    for slot in slots if reads_clauses(frame) else ():
        party = slot.kind == "count" and is_called(slot, ("party",), knowledge)
        asked = bool(task and task.get("asked") == slot.name)
        known = bool(task) and _earlier(slot, heard.get(slot.name), frame) is not None
        phrases = said.pop(slot.name, [])
        stage: Stage = "asked" if asked else "settled" if known else "open"
        verdicts = [weigh(phrase, slot, words, frame, stage, party) for phrase in phrases]
        counts = [p for p in phrases if is_quantity(slot) and _counts_row(p, words)]
        if meant := counts or [p for p, v in zip(phrases, verdicts, strict=True) if v == "meant"]:
            said[slot.name] = meant
        elif "doubtful" in verdicts or (party and known and regroups):
            doubtful.append(slot)
    return doubtful


def _without_names(frame: Frame) -> list[str]:
    """The words, with those blanked that name a row, such as "Pier 7" or "Friday's"."""
    words = list(frame.words)
    for start, end, value, names, _ in frame.mentions:
        slot = frame.knowledge.domain.slot[names[0]]
        if value and slot.table and (slot.kind == "name" or end - start > 1):
            words[start:end] = ["name"] * (end - start)
    return words


def _places(stated: Any, words: Sequence[str]) -> list[range]:
    """Where a value of the state stands in the message."""
    copied = tokenize(stated) if isinstance(stated, str) else []
    starts = (i for i in range(len(words)) if copied and words[i : i + len(copied)] == copied)
    return [range(start, start + len(copied)) for start in starts]


def _covers(phrase: Phrase, places: Sequence[range]) -> bool:
    return any(phrase.start < place.stop and place.start < phrase.end for place in places)


def _is_stray(stated: Any, words: list[str], old: dict[str, Any] | None, frame: Frame) -> bool:
    """Whether the network copied a value out of another slot's phrase, a name or the last reply."""
    if places := _places(stated, words):
        phrases = frame.knowledge.phrases.find(words)
        # The grammar has passed over the number in "her 18th".
        skipped = reads_clauses(frame) and words[places[0].start].isdigit()
        return skipped or any(_covers(phrase, places) for phrase in phrases)
    return old is not None or bool(_places(stated, frame.words))


def _assign(
    words: list[str], slots: Sequence[Slot], changed: Sequence[Slot], asked: Any, frame: Frame
) -> dict[str, list[Phrase]]:
    """The phrases that the message gives for each slot, by name. The surest signs go first."""
    knowledge = frame.knowledge
    found = knowledge.phrases.find(words)
    copied = {slot.name: _places(frame.state.get(slot.name), words) for slot in changed}
    said: dict[str, list[Phrase]] = {}
    party = [s for s in slots if s.kind == "count" and is_called(s, ("party",), knowledge)][:1]
    for slot in slots:
        if slot.kind == "count" and slot not in party and (named := _counted(slot, words, frame)):
            said[slot.name] = named
        elif is_quantity(slot) and (own := [p for p in found if _counts_goods(p, words, frame)]):
            said[slot.name] = own
    spans = [range(p.start, p.end) for phrases in said.values() for p in phrases]
    free = [phrase for phrase in found if not _covers(phrase, spans)]
    bare = [place for place, word in enumerate(words) if word[0].isalnum()]
    for slot in slots:
        if slot.name == asked and bare and not said:
            whole = Phrase(bare[0], bare[-1] + 1, "number")
            text = " ".join(words[whole.start : whole.end])
            if parse_argument(text, slot, knowledge, today_of(frame)) is not None:
                return {slot.name: [whole]}
    for slot in slots:
        alone = sum(other.kind == slot.kind for other in slots) == 1
        if slot in party or (alone and slot.kind in ("date", "time")):
            own = [phrase for phrase in free if phrase.kind == slot.kind]
            if slot in party and asked != slot.name:
                # "For 7" also answers "what time?".
                own = [
                    p for p in own if p.end - p.start > 1 or not _covers(p, copied.get(asked, ()))
                ]
            said |= {slot.name: own} if own else {}
            free = [phrase for phrase in free if phrase not in own]
    for slot in sorted(slots, key=lambda slot: slot.name not in copied):
        kinds = (slot.kind, "number", "count") if slot.kind != "date" else (slot.kind, "number")
        fitting = [phrase for phrase in free if phrase.kind in kinds and slot.name not in said]
        own = [phrase for phrase in fitting if _covers(phrase, copied.get(slot.name, ()))][:1]
        if own := own or (fitting if slot.name == asked else []):
            said[slot.name] = own
            free = [phrase for phrase in free if phrase not in own]
    return said


def counts_row_in_view(slots: Sequence[Slot], frame: Frame) -> bool:
    """Whether the message gives a quantity of the row that was spoken of, and so no search."""
    phrases = frame.knowledge.phrases.find(frame.words) if any(map(is_quantity, slots)) else ()
    return any(_counts_row(phrase, frame.words) for phrase in phrases)


def _counts_row(phrase: Phrase, words: list[str]) -> bool:
    """Whether a number stands as in "2 of them" and "make it 4"."""
    before, after = " ".join(words[: phrase.start][-2:]), words[phrase.end :]
    of_them = after[:1] == ["of"] and not {"them", "those", "these", "it"}.isdisjoint(after[1:2])
    is_last = not any(word.isalnum() and word not in ("please", "instead") for word in after)
    amends = is_last and before in ("make it", "make that", "it to")
    return phrase.kind in ("number", "count") and (of_them or amends)


def _counts_goods(phrase: Phrase, words: list[str], frame: Frame) -> bool:
    """Whether a number stands as in "2 Aero XL", "two of them" and "3 red kettles"."""
    knowledge, place = frame.knowledge, phrase.end
    if phrase.kind not in ("number", "count"):
        return False
    if _counts_row(phrase, words):
        return True
    while words[place : place + 1] in (["of"], ["the"], ["your"], ["x"], ["×"], ["more"]):
        place += 1
    goods = {"name", *(table.plural for table in knowledge.domain.tables)}
    if words[place : place + 1] and words[place] in goods:
        return True
    # A number that bounds the search, as in "under 40 red ones", follows no verb of the action.
    verbs = {word for a in knowledge.domain.actions for word in tokenize(a.label)[:1]}
    leads = {*verbs, "order", "buy", "want", "need", "like", "take", "have", "get", "me", "us"}
    slots = knowledge.domain.slot
    return not leads.isdisjoint(words[: phrase.start][-1:]) and any(
        m.start == place and m.value and slots[m.slots[0]].kind == "choice" for m in frame.mentions
    )


def _counted(slot: Slot, words: list[str], frame: Frame) -> list[Phrase]:
    """The numbers that stand before a word for the slot, as in "3 nights" and "no children"."""
    reader, phrases = frame.knowledge.phrases, []
    names = {key(word).removesuffix("s") for word in (slot.label, *slot.words)}
    for place, word in enumerate(words):
        if place and word.removesuffix("s") in names:
            last = [p for p in reader.find(words[:place])[-1:] if p.end == place]
            if last and last[0].kind != "date":
                phrases += last
            elif reader.count(words[place - 1 : place + 1]) == 0:
                phrases.append(Phrase(place - 1, place + 1, "count"))
    return phrases


def _entry(
    slot: Slot,
    phrases: list[Phrase],
    words: list[str],
    vague: str,
    earlier: Any,
    usual: str | None,
    frame: Frame,
) -> dict[str, Any]:
    """What to remember of a slot's phrases. Those that disagree have no value.

    `vague` is what the user said before, such as "next week", which "Friday" may complete.
    `usual` is the part of the day in which an hour is first looked for.
    """
    knowledge, part = frame.knowledge, part_of_day(words)

    def read(text: str) -> Any:
        values = (
            parse_argument(text, slot, knowledge, today_of(frame), within, earlier)
            for within in (usual, part)
        )
        return next((value for value in values if value is not None), None)

    meant = [p for p in phrases if not _is_refused(p, words, p is phrases[-1], knowledge)]
    texts = [" ".join(words[p.start : p.end]) for p in meant]
    values = set(map(read, texts))
    if len(values) > 1 and slot.kind == "date":  # "Next week, at 7 on Friday".
        values = {read(" ".join(texts))}
    value = values.pop() if len(values) == 1 else None
    if vague and slot.kind == "date":
        value = read(" ".join([vague, *texts])) or value
    night = any(part_of_day(words[p.end - 1 : p.end + 1]) == "night" for p in meant)
    night |= slot.kind == "time" and knowledge.has_cue("midnight", " ".join(texts).split())
    return {
        "state": frame.state.get(slot.name),
        "said": texts[-1] if texts else "",
        "value": _as_json(value),
        "earlier": _as_json(earlier),
        "night": night,
    }


def _is_refused(phrase: Phrase, words: list[str], last: bool, knowledge: Knowledge) -> bool:
    """Whether it stands as Friday does in "not on Friday" and "from Friday to Sunday"."""
    before = words[max(0, phrase.start - 4) : phrase.start]
    if knowledge.has_cue("preposition", before[-1:]):
        before.pop()
    cues = ("refused",) if last else ("refused", "replaced")
    return any(knowledge.is_cue(cue, before[-size:]) for cue in cues for size in (1, 2, 3))


def refuses_a_value(frame: Frame) -> bool:
    """Whether the message sets one value against another, as in "for 4, not 3"."""
    phrases = frame.knowledge.phrases.find(frame.words)
    return any(_is_refused(phrase, frame.words, True, frame.knowledge) for phrase in phrases)


def _earlier(slot: Slot, entry: dict[str, Any] | None, frame: Frame) -> Any:
    """The slot's value before this turn."""
    if entry:
        return _value(entry, slot) if entry["value"] is not None else _value(entry, slot, "earlier")
    stated = frame.previous_state.get(slot.name)
    return parse_argument(stated, slot, frame.knowledge, today_of(frame))


def _value(entry: dict[str, Any], slot: Slot, name: str = "value") -> Any:
    held = entry.get(name)
    return _FROM_TEXT.get(slot.kind, str)(held) if isinstance(held, str) else held


def _as_json(value: Any) -> Any:
    return str(value) if isinstance(value, datetime.date | datetime.time) else value


def show_argument(value: Any, slot: Slot, frame: Frame) -> str:
    """A value as the read-back words it. A date has its year unless that is the present one."""
    if isinstance(value, datetime.date):
        form = frame.knowledge.language.get("calendar", {}).get("date_format", "%Y-%m-%d")
        if value.year != today_of(frame).year and "%y" not in form.lower():
            form += " %Y"
        return value.strftime(form).replace(" 0", " ")
    if isinstance(value, datetime.time):
        return value.strftime("%H:%M")
    return show(value, slot, frame.knowledge)
