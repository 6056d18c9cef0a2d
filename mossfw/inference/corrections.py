"""Applies what an operator has corrected to a turn, before any module reads the message.

A taught phrase is replaced by words that the model already knows, and a taught sentence gets its
fields as given values. No weight moves, so a message that matches neither is read as before.
Both are kept by digest, so that a model stores no customer's words.
"""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from mossfw.db.knowledge import Knowledge
from mossfw.pipeline.frame import Frame
from mossfw.text.lexicon import Mention
from mossfw.text.terms import Terms
from mossfw.text.tokens import split, tokenize

TAUGHT = "taught"
"""The table of a stored language that holds the corrections, and their word lists."""
LONGEST_PHRASE = 8
NOT = "not"
"""The term of every negation."""

Entry = dict[str, Any]
_MOST_STRANGERS = 2


@lru_cache(maxsize=20_000)
def digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _word_key(word: str) -> str:
    return digest(word.removesuffix("s"))


class Span(NamedTuple):
    """The content words of a message that make one phrase."""

    places: list[int]
    key: str
    phrase: Entry


class Corrections:
    def __init__(self, knowledge: Knowledge) -> None:
        table = knowledge.language[TAUGHT]
        self.phrases: dict[str, Entry] = table["phrases"]
        self.sentences: dict[str, Entry] = table["sentences"]
        self.replies: dict[str, Entry] = table["replies"]
        self.lists = {name: frozenset(words) for name, words in table["words"].items()}
        """Word lists by name, which `data/taught_phrases.toml` describes."""
        self.same: dict[str, str] = table["same"]
        self.leading: dict[str, str] = table["same"] | table["leading"]
        self.terms = Terms({"linking": table["stemming"]})


def corrections(knowledge: Knowledge) -> Corrections:
    if Corrections not in knowledge.memo:
        knowledge.memo[Corrections] = Corrections(knowledge)
    return knowledge.memo[Corrections]


class Said:
    """A message as corrections are matched with it. Words are addressed by their place."""

    def __init__(self, frame: Frame) -> None:
        self._frame, self._taught = frame, corrections(frame.knowledge)
        self.words, self.typed, self._lists = frame.words, split(frame.text), self._taught.lists
        self.terms = [
            NOT if word in self._lists["negations"] else self._taught.terms.term(word)
            for word in self.words
        ]
        self.content = [
            place for place, term in enumerate(self.terms) if term and not self.has(place, "light")
        ]

    def has(self, place: int, *lists: str) -> bool:
        """Whether there is a word at that place, and one of the lists holds it."""
        return 0 <= place < len(self.words) and any(
            self.words[place] in self._lists[name] for name in lists
        )

    @cached_property
    def mentions(self) -> dict[int, Mention]:
        """The known value, or word for a slot, that covers each place."""
        lexicon = self._frame.knowledge.lexicon
        found = lexicon.find(self.words, self.words)
        return {place: mention for mention in found for place in range(mention.start, mention.end)}

    def is_of_the_domain(self, place: int) -> bool:
        return place in self.mentions or self.terms[place] in self._lists["domain"]

    def is_plain(self, place: int) -> bool:
        """Whether a word is a number, a negation or one that any request may hold."""
        word = self.words[place]
        numeric = word[0].isdigit() or word in self._frame.knowledge.number_words
        return numeric or self.terms[place] == NOT or self.terms[place] in self._lists["plain"]

    def is_stranger(self, place: int) -> bool:
        """Whether a content word is no part of talk about the domain."""
        return not (self.is_plain(place) or self.is_of_the_domain(place))

    def is_break(self, place: int) -> bool:
        return not self.terms[place] and self.words[place] not in "-&'\"“”‘"

    def is_proper(self, place: int) -> bool:
        """Whether a word is capitalised inside a sentence that is otherwise in lower case."""
        inside = place > 0 and not self.is_break(place - 1)
        return inside and self.typed[place].istitle() and any(map(str.islower, self.typed))

    def describes(self, place: int) -> bool:
        """Whether a word stands right before one of the domain."""
        return place + 1 in self.content and self.is_of_the_domain(place + 1)

    def is_attribute(self, place: int) -> bool:
        """Whether a word is used as in "somewhere fancy" or "a fancy place", not "I fancy Thai"."""
        before = self._before(place)
        return self.has(before, "things") or (
            self.has(before, "articles") and self.describes(place)
        )

    def _before(self, place: int) -> int:
        """The place before a word, less words such as "very"."""
        while self.has(place - 1, "degree"):
            place -= 1
        return place - 1

    def phrase_key(self, places: Sequence[int]) -> str:
        """Several words match in any order and form. One keeps its form: "live" is not "lively"."""
        if len(places) == 1:
            return _word_key(self.words[places[0]])
        return digest(" ".join(sorted(self.terms[place] for place in places)))

    def lead(self, place: int) -> tuple[int, str]:
        """Where the grammar before a word starts, such as "on a" or "I'm", and its digest."""
        place = self._before(place) + 1
        start = place - 1 - self.has(place - 1, "articles")
        before = [p for p in range(max(start, 0), place) if not self.is_break(p)]
        words = " ".join(self._taught.leading.get(self.words[p], self.words[p]) for p in before)
        return before[0] if before else place, digest(" ".join(words.split()[-len(before) :]))

    def sentence_keys(self) -> list[str]:
        """The sentence's key in this very state, after this question, and anywhere.

        Politeness, contractions and endings do not count, unless there is nothing else.
        """
        words = [word for word, term in zip(self.words, self.terms, strict=True) if term]
        spelled = " ".join(self._taught.same.get(word, word) for word in words).split()
        kept, at, padding = [], 0, self._lists["padding"]
        while at < len(spelled):
            sizes = (n for n in (3, 2, 1) if " ".join(spelled[at : at + n]) in padding)
            if not (size := next(sizes, 0)):
                kept.append(spelled[at])
            at += size or 1
        telling = any(word not in self._lists["light"] for word in kept)
        text = " ".join(map(self._taught.terms.term, kept) if telling else words or self.words)
        last = self._frame.previous.values.get("system_act", ())
        asked = sorted({f"{item['intent']} {item.get('slot')}" for item in last if _asks(item)})
        state = json.dumps(self._frame.previous_state, sort_keys=True)
        return [digest(f"{text}|{asked}|{state}"), digest(f"{text}|{asked}"), digest(text)]

    def spans(self, phrases: dict[str, Entry]) -> Iterator[Span]:
        """The longest of the phrases that the message holds, from left to right."""
        at, content = 0, self.content
        while phrases and at < len(content):
            found = None
            for end in range(at + 1, min(at + LONGEST_PHRASE, len(content)) + 1):
                if any(map(self.is_break, range(content[max(at, end - 2)], content[end - 1]))):
                    break
                places = content[at:end]
                joined = "".join(self.words[place] for place in places)  # "shoe string"
                for key in (_word_key(joined), self.phrase_key(places)):
                    found = Span(places, key, phrases[key]) if key in phrases else found
            yield from [found] if found else []
            at += len(found.places) if found else 1

    def meant(self) -> list[Span]:
        """The taught phrases that seem to be used here as they were in their corrections."""
        spans = [] if self._is_free_answer() else list(self.spans(self._taught.phrases))
        plain = (s for s in spans if s.phrase["distinct"] and not s.phrase["idiom"])
        taught = {place for span in plain for place in span.places}
        return [span for span in spans if self._is_meant(span, taught)]

    def _is_free_answer(self) -> bool:
        """Whether the bot has asked for text of the user's own, such as a name."""
        knowledge, last = self._frame.knowledge, self._frame.previous.values.get("system_act", ())
        asked = (knowledge.domain.slot.get(item.get("slot", "")) for item in last if _asks(item))
        return any(
            slot and slot.kind in ("choice", "text") and not knowledge.values[slot.name]
            for slot in asked
        )

    def _is_meant(self, span: Span, taught: set[int]) -> bool:
        first, last, phrase = span.places[0], span.places[-1], span.phrase
        covering = (self.mentions[place] for place in (first, last) if place in self.mentions)
        if any(mention.start < first or mention.end > last + 1 for mention in covering):
            return False  # It is part of a longer value, such as a name.
        if self.is_proper(first) and not phrase["proper"]:
            return False
        if not self._keeps_its_grammar(span):
            return False
        clause = self.clause(first, last)
        others = [p for p in self.content if p in clause and p not in span.places]
        for place in self.negations(first):
            between = (p for p in others if place < p < first and not self.has(p, "speakers"))
            if self.words[place] not in phrase["heeds"] or list(between):
                return False
        strangers = [
            place
            for place in others
            if self.is_stranger(place)
            and place not in taught
            and digest(self.terms[place]) not in phrase["beside"]
        ]
        led = self.lead(first)[1] == phrase["lead"]
        if phrase["actions"] and not (led or self._is_alone(span)):
            # A wrong time or party size would be booked, so it must stand where a value does.
            return not strangers and self.has(self.lead(first)[0], "filling")
        if not led and self.has(self._before(first), "past"):
            return False
        topical = any(self.is_of_the_domain(p) or p in taught for p in others)
        if not (phrase["distinct"] and (led or not phrase["idiom"])):
            fits = self.describes(last) if phrase["verbal"] else topical
            return not strangers and (led or fits or self._is_alone(span))
        # In "shoestring fries" it describes something else, and "gran was thrifty" asks nothing.
        described = last + 1 + (self.words[last + 1 : last + 2] == ["-"]) in strangers
        described |= self.has(last + 1, "sources") and not topical and strangers[-1:] > [last]
        wished = topical or any(self.has(p, "speakers") for p in range(clause.start, first))
        return not strangers or (wished and not described and len(strangers) <= _MOST_STRANGERS)

    def _keeps_its_grammar(self, span: Span) -> bool:
        """Whether a phrase is put together, and said of the same thing, as in its correction."""
        first, last, phrase = span.places[0], span.places[-1], span.phrase
        if phrase["attribute"] and not self.is_attribute(first):
            return False
        led = self.lead(first)[1] == phrase["lead"]
        if phrase["governed"] and not led:
            return False  # "After work" says nothing of "Friday works".
        if phrase["idiom"] and not led and self.has(last + 1, "copulas"):
            return False  # Nor "for my moggy" of "my moggy is ill".
        if phrase["compound"] and any(self.has(p, "prepositions") for p in range(first, last)):
            return False  # Nor "a kitchen pot" of "the kitchen in a pot".
        before = range(self.clause(first, last).start, first)
        subject = next((p for p in reversed(before) if self._may_be_subject(p)), -1)
        if subject < 0 or self.has(subject, "speakers"):
            return True
        if phrase["personal"]:
            return False  # Nor "I kill everything" of "something to kill everything".
        # "Is your website foolproof" is about another column, and "are your herbs" about rows.
        term, mention = self.terms[subject], self.mentions.get(subject)
        is_own = term in self._lists["rows"] or digest(term) in phrase["about"] + phrase["beside"]
        is_said_of = all(self.has(p, "copulas", "degree") for p in range(subject + 1, first))
        is_definite = self.has(subject - 1, "definite")
        return is_own or bool(mention and mention.value) or not (is_said_of and is_definite)

    def _may_be_subject(self, place: int) -> bool:
        return self.has(place, "speakers") or self.is_of_the_domain(place)

    def is_due(self, phrase: Entry) -> bool:
        """Whether a phrase for an action's own slot, such as a time, is said of that action."""
        if not phrase["actions"] or "task" in self._frame.memory:
            return True
        return not set(phrase["actions"]).isdisjoint(self.terms)

    def negations(self, place: int) -> list[int]:
        """The words before one, in its clause, that may turn it round."""
        words, found = self.words, list[int]()
        for at in range(max(self.clause(place, place).start - 1, 0), place):
            excepts = words[at] == "but" and self.has(at - 1, "things")
            asks = at > 0 and words[at - 1] == words[at + 1]  # Chinese asks so: 有没有.
            if words[at][0].isdigit():
                found.clear()  # "No more than 90 bucks" denies the number.
            elif excepts or (self.has(at, "negations", "excluding") and not asks):
                found.append(at)
        return found

    def clause(self, first: int, last: int) -> range:
        start, end = first, last + 1
        while start and not (self.is_break(start - 1) or self.has(start - 1, "conjunctions")):
            start -= 1
        while end < len(self.words) and not (
            self.is_break(end) or self.has(end, "conjunctions", "adjuncts")
        ):
            end += 1
        return range(start, end)

    def _is_alone(self, span: Span) -> bool:
        rest = (p for p, term in enumerate(self.terms) if term and p not in span.places)
        return all(
            self.has(p, "degree") or (self.has(p, "padding") and self.has(p, "light")) for p in rest
        )

    def reworded(self, spans: Sequence[Span]) -> str:
        """The text with each span's known words in its place, and the rest as it was typed."""
        text, starts, at = unicodedata.normalize("NFC", self._frame.text), [], 0
        for token in self.typed:
            starts.append(at := text.index(token, at))
            at += len(token)
        for places, _, phrase in reversed(spans):
            start, lead = self.lead(places[0])
            is_set = phrase["idiom"] or phrase["governed"]
            is_set |= self.has(start, "copulas") and phrase["verbal"]
            start = start if is_set and lead == phrase["lead"] else places[0]
            end = starts[places[-1]] + len(self.typed[places[-1]])
            text = text[: starts[start]] + phrase["text"] + text[end:]
        return text


def _asks(item: dict[str, Any]) -> bool:
    return item["intent"].startswith(("request", "relax", "confirm", "clarify_which"))


def apply_corrections(frame: Frame) -> None:
    """Reword the frame's message and give it values, as far as corrections say.

    Labels, a button's payload and a correction that is being previewed all take precedence.
    """
    if TAUGHT not in frame.knowledge.language or frame.values or not frame.words:
        return
    taught, said = corrections(frame.knowledge), Said(frame)
    keys = said.sentence_keys()
    sentence = next((taught.sentences[key] for key in keys if key in taught.sentences), None)
    spans = said.meant() if sentence is None else said.spans(sentence["phrases"])
    if spans := [span for span in spans if said.is_due(span.phrase)]:
        frame.text = said.reworded(spans)
        frame.words = tokenize(frame.text)
    given = {} if sentence is None or "user_act" in frame.given else _understood(sentence, frame)
    if not frame.given and "task" not in frame.memory:
        given |= taught.replies.get(keys[0], {})
    if given:
        frame.given = {**deepcopy(given), **frame.given}


def _understood(sentence: Entry, frame: Frame) -> dict[str, Any]:
    """The act, and the state that the sentence's changes make of the last one."""
    given: Entry = {name: sentence[name] for name in ("user_act", "requests") if name in sentence}
    if "changes" in sentence:
        state = ({} if sentence["restarts"] else frame.previous_state) | sentence["changes"]
        given["state"] = {slot: value for slot, value in state.items() if value is not None}
    return given
