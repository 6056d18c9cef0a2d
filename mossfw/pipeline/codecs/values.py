"""A slot's value as tokens and back, shared by acts and the state.

An operator follows its value, as in `1500 <max>`. By then the decoder has copied the value and
read the words around it, which is where "under" or "not" stands.
"""

import re
from itertools import pairwise
from typing import Any

from mossfw.pipeline.codecs.units import Foreign, in_own_unit
from mossfw.pipeline.frame import Frame
from mossfw.schema.domain import Slot
from mossfw.schema.values import DONTCARE, Value
from mossfw.text.tokens import is_unspaced, join, key

_WORDS = {"<dontcare>": DONTCARE, "<lowest>": {"pick": "lowest"}, "<highest>": {"pick": "highest"}}
_OPERATORS = ("<or>", "<not>", "<all>", "<min>", "<max>")
# In characters. A held value is one token: copied twice a turn, it would keep doubling.
_LONGEST_VALUE = 1000
VALUE_MARKERS = frozenset([*_WORDS, *_OPERATORS])


def write_value(value: Value, frame: Frame) -> list[str]:
    if value == DONTCARE:
        return ["<dontcare>"]
    if isinstance(value, list):
        return [token for item in value for token in ("<or>", *_write_string(item, frame))][1:]
    if not isinstance(value, dict):
        return _write_string(str(value), frame)
    tokens = [f"<{value['pick']}>"] if "pick" in value else []
    for name in ("not", "all"):
        for item in value.get(name, ()):
            tokens += [*_write_string(item, frame), f"<{name}>"]
    for name in ("min", "max"):
        if name in value:
            tokens += [*_typed_bound(value[name], frame), f"<{name}>"]
    return tokens


def _write_string(text: str, frame: Frame) -> list[str]:
    knowledge = frame.knowledge
    folded = text if text in knowledge.spelling else key(text)
    if knowledge.features.marks:
        if folded in knowledge.spelling or _was_said(folded, frame):
            return [folded]
        if (synonym := knowledge.lexicon.phrases.get(folded)) and synonym[0]:
            return [synonym[0]]
        # A date or time is one token, wherever a label draws its edges.
        spans = (
            p[0]
            for inputs in (frame.input_tokens, frame.previous.reply)
            for p in inputs
            if " " in p[0]
        )
        for span in spans:
            if span not in knowledge.spelling and (
                f" {span} " in f" {folded} " or f" {folded} " in f" {span} "
            ):
                return [span]
    return folded.split()


def _was_said(token: str, frame: Frame) -> bool:
    return any(
        p[0] == token for inputs in (frame.input_tokens, frame.previous.reply) for p in inputs
    )


def read_value(
    tokens: list[str], slot: Slot | None, frame: Frame, companions: dict[str, Any]
) -> Value | None:
    """The value that the tokens spell, or None if nothing valid is left of them.

    A number in a unit that cannot be converted is left out, and put in `companions["unapplied"]`.
    """
    parts: list[tuple[str, list[str]]] = [("<or>", [])]
    condition: dict[str, Any] = {}
    for token in tokens:
        if (whole := _WORDS.get(token)) == DONTCARE:
            return DONTCARE
        if isinstance(whole, dict):
            condition |= whole if slot and slot.kind == "number" else {}
        elif token in _OPERATORS:
            parts[-1:] = [(token, parts[-1][1]), ("<or>", [])]
        else:
            parts[-1][1].append(token)
    alternatives: list[str] = []
    for operator, words in parts:
        if not words:
            continue
        name = operator[1:-1]
        if name in ("min", "max"):
            number = frame.knowledge.number(words[0])
            if slot and slot.kind == "time" and slot.table:
                clock = _clock(" ".join(words), frame)
                condition |= {name: clock} if clock else {}
            elif number is not None and (slot is None or slot.kind == "number"):
                bound = _in_own_unit(number, words[0], slot, frame, companions)
                condition |= {} if bound is None else {name: bound}
        elif text := _read_string(words, slot, frame, companions):
            held = alternatives if name == "or" else condition.setdefault(name, [])
            held += [] if text in held else [text]
    if len(alternatives) == 1 and not condition:
        return alternatives[0]
    return condition or alternatives or None


def _clock(said: str, frame: Frame) -> str | None:
    """A time as a column holds it, `HH:MM`. A timetable's day may run past 24:00."""
    if re.fullmatch(r"[0-2]\d:[0-5]\d", said):
        return said
    time = frame.knowledge.phrases.time(said.split())
    return f"{time:%H:%M}" if time else None


def is_same_time(one: Value | None, other: Value | None, slot: Slot, frame: Frame) -> bool:
    """Whether two values of an action's time are one time, as "5 pm" and "17:00" are."""
    if slot.kind != "time" or slot.table or not (isinstance(one, str) and isinstance(other, str)):
        return False
    return (clock := _clock(key(one), frame)) is not None and clock == _clock(key(other), frame)


def _typed_bound(bound: float | str, frame: Frame) -> list[str]:
    """The user's tokens for a bound, which can be copied, or else the bound's own."""
    number = frame.knowledge.number
    if not isinstance(bound, str):
        return [next((word for word in frame.words if number(word) == bound), str(bound))]
    tokens = [token for token, *_ in frame.input_tokens]
    starts = [
        place
        for place, token in enumerate(tokens if bound not in tokens else ())
        if any(word[0].isdigit() or number(word) for word in token.split())
    ]
    spans = (tokens[place : place + size] for place in starts for size in (2, 1))
    return next((span for span in spans if _clock(" ".join(span), frame) == bound), [bound])


def _in_own_unit(
    number: float, typed: str, slot: Slot | None, frame: Frame, companions: dict[str, Any]
) -> float | None:
    if slot is None or typed not in frame.words:
        return number
    # The network copies one word, and "twenty five" has two.
    place, whole = frame.knowledge.phrases.number_around(frame.words, frame.words.index(typed))
    number = number if whole is None else whole
    own = in_own_unit(number, frame.words, place, slot.display, frame.knowledge.language)
    if isinstance(own, Foreign):
        companions["unapplied"] = {"slot": slot.name, **own._asdict()}
        return None
    return own


def _read_string(
    words: list[str], slot: Slot | None, frame: Frame, companions: dict[str, Any]
) -> str | None:
    knowledge = frame.knowledge
    folded = " ".join(words)
    known = knowledge.values[slot.name] if slot else knowledge.spelling
    if folded in known:
        return known[folded]
    if len(folded) > _LONGEST_VALUE:
        return None
    if not all(map(_is_content, words)) or not any(map(str.isalnum, folded)):
        return None
    if slot and knowledge.features.constrain:
        if held := next(
            (known[word] for word in words if word in known and len(set(words)) == 1), None
        ):
            return held
        if slot.kind == "number":
            number = knowledge.number(folded)
            own = None if number is None else _in_own_unit(number, folded, slot, frame, companions)
            return None if own is None else str(own)
        if slot.kind in ("date", "time", "count") and not _could_be(words, slot, frame):
            return None
        belongs_elsewhere = slot.table and folded in knowledge.spelling
        if not slot.open or slot.kind == "flag" or belongs_elsewhere:
            return None
        if folded not in knowledge.spelling and not all(_was_said(w, frame) for w in words):
            return None
        if slot.kind == "choice" and knowledge.features.marks and _is_everyday(words, slot, frame):
            return None
        if (plain := _uninflected(folded, slot, frame)) != folded:
            return known.get(plain, plain)
    return knowledge.spelling.get(folded) or _as_typed(folded, frame)


def _could_be(words: list[str], slot: Slot, frame: Frame) -> bool:
    """A date, time or count holds a number or matches the language's pattern, if it has one."""
    knowledge = frame.knowledge
    if slot.kind != "count" and slot.kind not in knowledge.phrases.kinds:
        return True
    tokens = " ".join(words).split()
    patterned = knowledge.lexicon.find_patterns(tokens).values()
    if patterned:
        return any(slot.name in mention.slots for mention in patterned)
    if slot.kind == "count" and knowledge.phrases.count(tokens) is not None:
        return True
    # The reply's other numbers, such as a phone number, are not the user's attempt at a date.
    is_attempt = slot.kind == "count" or {*tokens} <= {*frame.words}
    if not (is_attempt or (slot.kind == "time" and knowledge.phrases.time(tokens))):
        return False
    return any(token[0].isdigit() or knowledge.number(token) for token in tokens)


def _is_everyday(words: list[str], slot: Slot, frame: Frame) -> bool:
    """Everyday words are no new value, unless a word for the slot announces it: "world food"."""
    knowledge = frame.knowledge
    leads = knowledge.language.get("spelling", {}).get("leads", {}).get(slot.name, ())
    announced = any(
        not m.value and slot.name in m.slots and frame.words[m.start - 1] == words[-1]
        for m in frame.mentions
    ) or any(lead in leads and word == words[0] for lead, word in pairwise(frame.words))
    # A character of an unspaced script is not a word.
    known = (w in knowledge.common or w.rpartition("'")[2] in knowledge.everyday for w in words)
    spaced = (w[0].isalpha() and not is_unspaced(w) for w in words)
    return not announced and all(known) and all(spaced)


def _uninflected(word: str, slot: Slot, frame: Frame) -> str:
    """A new value with the ending that labels give its like: "afghanisches" is `afghanisch`."""
    endings = frame.knowledge.language.get("spelling", {}).get("endings", {}).get(slot.name, {})
    said = max(filter(word.endswith, endings), key=len, default="")
    return word.removesuffix(said) + endings.get(said, "")


def _is_content(token: str) -> bool:
    return token[0] not in "<>[]"


def _as_typed(folded: str, frame: Frame) -> str:
    """Restore a copied value's spacing: `8pm`, not `8 pm`."""
    if " " not in folded:
        return folded
    pattern = r"\s*".join(map(re.escape, folded.split()))
    match = re.search(pattern, f"{frame.text}\n{frame.previous.text}".lower())
    return " ".join(match[0].split()) if match else join(folded.split())
