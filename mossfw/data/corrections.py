"""Turns labelled turns into the corrections that a model keeps, and checks each by running it.

For a misread sentence it first looks for a phrase that can be reworded so that the model reads
the sentence rightly, since that carries over to other sentences. Failing that, it keeps the
sentence's own reading.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from attrs import define, field

from mossfw.data.derive import label_dialog, user_act
from mossfw.data.privacy import Privacy, is_personal
from mossfw.data.targets import GUESSED
from mossfw.data.taught_phrases import Phrases
from mossfw.db.knowledge import Knowledge
from mossfw.dialog.compose import compose
from mossfw.dialog.scoring import act_items, template_tokens
from mossfw.inference.corrections import TAUGHT, Entry, Said, corrections
from mossfw.inference.executor import Executor
from mossfw.pipeline.frame import Context, Frame
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.runtime.replay import after_recorded, opening_context
from mossfw.schema.dialog import CORRECTED, Act, Dialog, DialogTurn
from mossfw.schema.values import DONTCARE, State, merge, normal, strings
from mossfw.text.tokens import join, key, tokenize

_UNDERSTANDING = ("user_act", "state", "requests")
_INFORMS = ("inform", "change")
_IN_THIS_STATE, _AFTER_THIS_QUESTION, _ANYWHERE = range(3)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@define
class Lesson:
    """One labelled turn, and what came of teaching it."""

    dialog: Dialog
    turn: DialogTurn
    context: Context
    wanted: dict[str, Any]
    """The right value of each field that was vouched for."""
    learned: list[str] = field(factory=list)
    """What was kept, in words. Empty if the model was right already."""
    failure: str = ""
    """Why the model still gets it wrong, if it does."""
    replaced: bool = False
    """Whether a later correction of the same sentence took its place."""


class Teacher:
    def __init__(self, executor: Executor, knowledge: Knowledge, dialogs: Sequence[Dialog]) -> None:
        self._executor, self._dialogs, self._fields = executor, dialogs, executor.pipeline.fields
        self._phrases = Phrases(knowledge, [turn.user for d in dialogs for turn in d.turns])
        held = knowledge.language.get(TAUGHT)
        self.table = deepcopy(held) if held else self._phrases.empty_table()
        """The language's table of corrections, old and new."""
        self.knowledge = knowledge.with_words(knowledge.common, knowledge.forms)
        self.knowledge.language = knowledge.language | {TAUGHT: self.table}
        self._taught = corrections(self.knowledge)
        self._tracks_acts = any(step.name == "tracker" for step in executor.pipeline.plan.steps)

    def teach(self, keeps_old: bool = False) -> list[Lesson]:
        """Learn each lesson in order. With `keeps_old`, one that was corrected before stays so."""
        old = set(self._taught.sentences if keeps_old else ())
        lessons: list[tuple[Lesson, str]] = []
        for lesson in (lesson for dialog in self._dialogs for lesson in self._lessons(dialog)):
            if old.isdisjoint(keys := Said(self._frame(lesson)).sentence_keys()):
                self._teach(lesson)
                lessons.append((lesson, keys[_ANYWHERE]))
        last = {sentence: lesson for lesson, sentence in lessons if not lesson.failure}
        for lesson, sentence in lessons:  # Now that all are there, each must still hold.
            if not (lesson.failure or self._is_right(lesson, lesson.wanted)):
                lesson.replaced = last[sentence] is not lesson
                if not lesson.replaced:
                    self._teach(lesson)
        return [lesson for lesson, _ in lessons]

    def _teach(self, lesson: Lesson) -> None:
        """Teach one lesson. If it cannot be learned, what it would have replaced stays."""
        tables = (self._taught.phrases, self._taught.sentences, self._taught.replies)
        before = [table.copy() for table in tables]
        lesson.failure = self._objection(lesson)
        if not lesson.failure and lesson.wanted.keys() & _UNDERSTANDING:
            self._teach_reading(lesson)
        if lesson.failure:
            for table, held in zip(tables, before, strict=True):
                table.clear()
                table.update(held)
        elif lesson.wanted.keys() - _UNDERSTANDING:
            self._teach_reply(lesson)

    def _lessons(self, dialog: Dialog) -> Iterator[Lesson]:
        """The turns that were vouched for. The rest of a corrected dialog is the bot's own."""
        is_correction = any(CORRECTED in turn.labels for turn in dialog.turns)
        context = opening_context(dialog, self.knowledge)
        for turn in dialog.turns:
            labels = {} if GUESSED in turn.labels else turn.labels
            read = {name: labels[name] for name in _UNDERSTANDING if name in labels}
            named = labels.get(CORRECTED, ()) if is_correction else read
            wanted = dict(read) if read.keys() & named else {}
            if "state" in wanted and not (is_correction and "user_act" in named):
                wanted.pop("user_act", None)  # A corpus's acts are in its own terms.
            written = labels | ({"response": turn.response} if turn.response is not None else {})
            wanted |= {name: written[name] for name in named if name in written.keys() - read}
            if wanted:
                yield Lesson(dialog, turn, context, wanted)
            frame = Frame(self.knowledge, turn.user[:MAX_CHARACTERS], context)
            slots = self.knowledge.domain.slot.keys()
            if "state" in read and read["state"].keys() <= slots:
                frame.given = {name: read[name] for name in ("state", "requests") if name in read}
            self._executor.walk([frame])
            is_own = turn.response is None or (frame.reply and frame.reply.text == turn.response)
            context = frame.outcome() if is_own else after_recorded(frame, turn.response or "")[0]

    def _frame(self, lesson: Lesson) -> Frame:
        return Frame(self.knowledge, lesson.turn.user[:MAX_CHARACTERS], lesson.context)

    def _run(self, lesson: Lesson) -> Frame:
        self._executor.walk([frame := self._frame(lesson)])
        return frame

    def _objection(self, lesson: Lesson) -> str:
        """Why a lesson cannot be taught at all, if so."""
        wanted, frame, slots = lesson.wanted, self._frame(lesson), self.knowledge.domain.slot
        if unknown := wanted.keys() - self._fields - {"user_act"}:
            return f"no module writes {min(unknown)!r}"
        named = [*wanted.get("state", ()), *wanted.get("requests", ())]
        named += [item["slot"] for item in wanted.get("user_act", ()) if item.get("slot")]
        if stray := next((name for name in named if name not in slots), None):
            return f"the domain has no slot {stray!r}"
        if not str(wanted.get("response", "unchanged")).strip():
            return "the reply is empty"
        return "" if frame.words else "the message is empty"

    def _is_right(self, lesson: Lesson, wanted: dict[str, Any]) -> bool:
        frame = self._run(lesson)
        assert frame.reply is not None
        # Grounding may add to a reply that it lets pass, such as an answer that was asked for.
        overruled = frame.reply.refused or frame.values.get("fixed_act")
        is_given = "response" in frame.given and not overruled
        for name, value in wanted.items():
            if name == "user_act":
                right = name not in self._fields or _gist(frame.values[name]) == _gist(value)
            elif name == "response":
                said = " ".join(template_tokens(frame.reply.template, self.knowledge))
                text = " ".join(template_tokens(value, self.knowledge))
                right = text == said or (is_given and text in said)
            elif name == "system_act":
                made = act_items(frame.reply.act)
                right = act_items(value) == made or (is_given and act_items(value) <= made)
            else:
                right = normal(frame.values.get(name)) == normal(value)
            if not right:
                return False
        return True

    def _teach_reading(self, lesson: Lesson) -> None:
        taught, said = self._taught, Said(self._frame(lesson))
        wanted = {name: lesson.wanted[name] for name in _UNDERSTANDING if name in lesson.wanted}
        keys = said.sentence_keys()
        if "state" not in wanted and "state" in self._fields and not self._tracks_acts:
            wanted["state"] = _informed(lesson.context.values.get("state", {}), wanted)
        for old in keys:
            if entry := taught.sentences.get(old):
                if self._is_right(lesson, wanted):
                    return
                del taught.sentences[old]
                for phrase in entry["own"]:
                    taught.phrases.pop(phrase, None)
        known = {span.key: span.phrase for span in said.meant()}
        is_right = self._is_right(lesson, wanted)
        if is_right and known:  # So that it stays right if one of these phrases is taught anew.
            taught.sentences[keys[_ANYWHERE]] = {"phrases": known, "own": []}
        # A correction's phrase is taught even where the model guesses right, as it may not again.
        if is_right and (known or CORRECTED not in lesson.turn.labels):
            return
        for where, entry, learned in self._readings(lesson, wanted, said, known, is_right):
            if self._holds(lesson, wanted, keys[where], entry):
                lesson.learned.append(learned)
                words = {said.phrase_key([place]) for place in said.content}
                for name in entry["own"]:
                    taught.phrases[name] = self._tested(entry["phrases"][name], name in words)
                return
        if not is_right:
            lesson.failure = lesson.failure or "another module overrules it"

    def _holds(self, lesson: Lesson, wanted: dict[str, Any], name: str, entry: Entry) -> bool:
        """Whether an entry makes the lesson come out right. It is kept only then."""
        self._taught.sentences[name] = entry
        if not (right := self._is_right(lesson, wanted)):
            del self._taught.sentences[name]
        return right

    def _tested(self, phrase: Entry, is_word: bool) -> Entry:
        """The phrase with the negations that the model heeds before its meaning.

        An idiom has none: who is "not on a shoestring" has nothing against cheap places.
        """

        def read(text: str) -> State:
            self._executor.walk([frame := Frame(self.knowledge, text, Context())])
            return frame.state

        is_set = phrase["idiom"] or phrase["governed"] or phrase["actions"]
        if not (is_word and phrase["text"] and phrase["distinct"]) or is_set:
            return phrase
        plain, negated = read(phrase["text"]), self._phrases.negated(phrase["text"])
        heeds = [
            word
            for word, texts in negated.items()
            if not any(plain.get(s) == value for t in texts for s, value in read(t).items())
        ]
        return phrase | {"heeds": heeds}

    def _readings(
        self,
        lesson: Lesson,
        wanted: dict[str, Any],
        said: Said,
        known: dict[str, Entry],
        is_right: bool,
    ) -> Iterator[tuple[int, Entry, str]]:
        """Entries that may teach a sentence, the most general first, with where each holds."""
        if known:
            yield _ANYWHERE, {"phrases": {}, "own": []}, "no taught phrase applies to this sentence"
        own = self._run(lesson)
        act = wanted.get("user_act") or self._act(lesson, wanted, own)
        whole = self._whole(wanted, act, own)
        changes = whole.get("changes", {}).items()
        stored = [{"intent": "inform", "slot": s, "value": v} for s, v in changes if v is not None]
        if refusal := self._refusal(act + stored, said):
            lesson.failure = "" if is_right else refusal
            return
        values = {key(text) for item in act for text in strings(item.get("value", ""))}
        values |= {key(text) for part in wanted.get("state", {}).values() for text in strings(part)}
        misread = {
            place
            for place, mention in said.mentions.items()
            if mention.value and not mention.exact and mention.value not in values
        }
        used = {word for value in values for word in value.split()}
        odd = (p for p in said.content if said.is_stranger(p) or p in misread)
        strangers = [place for place in odd if said.words[place] not in used]
        points = lesson.context.text and any(said.has(p, "pointing") for p in said.content)
        # A decoder that reads a new wording rightly here may not in another state.
        is_pinned = "user_act" in wanted or not self._tracks_acts
        name = said.sentence_keys()[_ANYWHERE]
        is_answer = lesson.context.text and self._phrases.action_terms(act)
        widest = _AFTER_THIS_QUESTION if is_answer else _ANYWHERE
        ways = [wanted, *self._as_verified(wanted)]
        for kept in [] if points else [known, {}] if known else [{}]:
            taken = {place for span in said.spans(kept) for place in span.places}
            left = [place for place in strangers if place not in taken]
            for core in self._phrases.cores(said, left, act):
                typed = join(said.typed[core[0] : core[-1] + 1])
                without = kept | self._phrases.entries(said, core, "", [])
                missing = self._missing(lesson, wanted, act, said, without)
                if not (missing or is_right):  # "Who's the" may ask for the author by itself.
                    missing = [item for item in act if item["intent"] == "request"][-1:]
                searches = not set(core) <= set(strangers) - misread or self._is_in_a_table(typed)
                if not missing and (is_right or searches):
                    continue  # Elsewhere these words must still count.
                heard = (str(item.get("value", "")) for item in act if item not in missing)
                unused = self._numbers(said.words) - self._numbers(tokenize(" ".join(heard)))
                for text in self._phrases.wordings(missing):
                    if unused and self._numbers(tokenize(text)):
                        continue  # The sentence's own number is part of the value: "half past 6".
                    new = self._phrases.entries(said, core, text, missing)
                    learned = _described(said, core, new[said.phrase_key(core)])
                    entry = {"phrases": kept | new, "own": list(new)}
                    if any(self._holds(lesson, way, name, entry) for way in ways):
                        del self._taught.sentences[name]
                        yield widest, (whole if is_pinned else {}) | entry, learned
        if is_right and not is_pinned:
            return
        where = min(widest, self._scope(lesson, act, said, bool(points)))
        places = ("in this state", "after this question", "wherever it is said")
        yield where, whole, f"this sentence, {places[where]}"

    def _as_verified(self, wanted: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """A request for a yes-or-no column, as the linker reads "is it pet safe"."""
        act, slots = wanted.get("user_act", []), self.knowledge.domain.slot
        asked = [item.get("slot") for item in act if item["intent"] == "request"]
        if len(asked) == 1 and asked[0] and slots[asked[0]].kind == "flag":
            verify = {"intent": "verify", "slot": asked[0], "value": "yes"}
            rest = [item for item in act if item["intent"] != "request"]
            yield wanted | {"user_act": [*rest, verify], "requests": []}

    def _act(self, lesson: Lesson, wanted: dict[str, Any], own: Frame) -> Act:
        """The act that a corrected state stands for. An action that the bot heard stays."""
        frame = self._frame(lesson)
        old, new = frame.previous_state, wanted.get("state", own.state)
        frame.values |= {"state": new, "requests": wanted.get("requests", own.requests)}
        act = user_act(frame)
        if act[0]["intent"] == "restart" and len(old) == 1:
            act = act[1:]  # Only that one wish was taken back.
        if self._tracks_acts and not any(item["intent"] == "restart" for item in act):
            act = [{"intent": "drop", "slot": slot} for slot in old if slot not in new] + act
        actions = {spec.name for spec in self.knowledge.domain.actions}
        heard = [item for item in own.values.get("user_act", ()) if item["intent"] in actions]
        return heard + act or [{"intent": "acknowledge"}]

    def _missing(
        self, lesson: Lesson, wanted: dict[str, Any], act: Act, said: Said, kept: dict[str, Entry]
    ) -> Act:
        """The items of an act that the model does not read from the sentence's other words."""
        name = said.sentence_keys()[_ANYWHERE]
        self._taught.sentences[name] = {"phrases": kept, "own": []}
        own = self._run(lesson)
        del self._taught.sentences[name]
        heard = _gist(own.values.get("user_act", []))

        def is_missing(item: dict[str, Any]) -> bool:
            if item["intent"] in _INFORMS and item.get("slot") in wanted.get("state", ()):
                return normal(own.state.get(item["slot"])) != normal(item.get("value"))
            if item["intent"] == "request":
                return item.get("slot") not in own.requests
            return "user_act" in wanted and not _gist([item]) <= heard

        return list(filter(is_missing, act))

    def _numbers(self, words: list[str]) -> Counter[str]:
        """The numbers among some words, in digits."""
        spelled = (str(self.knowledge.number_words.get(word, word)) for word in words)
        return Counter(word for word in spelled if word[0].isdigit())

    def _is_in_a_table(self, text: str) -> bool:
        indexes = (table.cells.words for table in self.knowledge.tables.values())
        return any(index.terms.phrase(text) and index.matching(text) for index in indexes)

    def _refusal(self, act: Act, said: Said) -> str:
        """Why a model may not keep an act's values, if so."""
        knowledge, sentence = self.knowledge, f" {' '.join(said.words)} "
        for item in act:
            slot, value = knowledge.domain.slot.get(item.get("slot", "")), item.get("value", "")
            if slot is None or item["intent"] == "ignore":
                continue
            if _DATE.search(str(value)) and not any(word[0].isdigit() for word in said.words):
                return "its date would be wrong on another day"
            for text in strings(value) if slot.kind in ("choice", "name", "text") else ():
                listed = not text or text == DONTCARE or key(text) in knowledge.values[slot.name]
                if listed or (isinstance(value, dict) and self._is_in_a_table(text)):
                    continue
                if f" {key(text)} " not in sentence and knowledge.values[slot.name]:
                    return f"{text!r} is no value of {slot.name}, and the message does not say it"
                is_free = slot.kind != "choice" or not slot.table or is_personal(slot.name)
                if is_free and not knowledge.domain.public:
                    return f"its {slot.name} is a customer's own text, which a model does not store"
        return ""

    def _scope(self, lesson: Lesson, act: Act, said: Said, points: bool) -> int:
        """How widely a sentence means what it did here. "Four" and "the same" depend on context."""
        is_own = any(said.is_stranger(p) for p in said.content)
        is_worded = any(p not in said.mentions and said.words[p].isalpha() for p in said.content)
        sentence = f" {' '.join(said.words)} "
        named = {mention.value for mention in said.mentions.values()}
        values = (key(text) for item in act for text in strings(item.get("value", "")) if text)
        has_values = all(value in named or f" {value} " in sentence for value in values)
        has_bounds = any(isinstance(item.get("value"), dict) for item in act)
        has_number = bool(self._numbers(said.words))
        if lesson.context.text and (
            points or not (is_own or (has_values and (has_number or not has_bounds)))
        ):
            return _IN_THIS_STATE
        is_short = sum(map(bool, said.terms)) < 3 and not is_own
        is_answer = has_number or not is_worded or self.knowledge.cues_in(("yes", "no"), said.words)
        return _AFTER_THIS_QUESTION if is_short and is_answer else _ANYWHERE

    def _whole(self, wanted: dict[str, Any], act: Act, own: Frame) -> Entry:
        """The entry that gives a sentence its act and its changes to the state outright."""
        entry: Entry = {"phrases": {}, "own": []}
        if "user_act" in self._fields:
            entry["user_act"] = [item for item in act if item["intent"] != "ignore"]
        if "state" in wanted and not any(item["intent"] == "unclear" for item in act):
            restarts = any(item["intent"] == "restart" for item in act)
            old, new = {} if restarts else own.previous_state, wanted["state"]
            informed = {item.get("slot") for item in act if item["intent"] in _INFORMS}
            changes = {
                slot: new.get(slot)
                for slot in old | new
                if slot in informed or normal(old.get(slot)) != normal(new.get(slot))
            }
            asked = [item["slot"] for item in act if item["intent"] == "request" and "slot" in item]
            entry |= {"changes": changes, "restarts": restarts}
            entry["requests"] = wanted.get("requests", asked)
        return entry

    def _teach_reply(self, lesson: Lesson) -> None:
        """Give the corrected fields to the same sentence, in the same state."""
        wanted = {name: v for name, v in lesson.wanted.items() if name not in _UNDERSTANDING}
        if self._is_right(lesson, wanted):
            return
        if kind := self._run(lesson).values.get("aside"):
            lesson.failure = f"this reply is a {kind} answer. Change it where that is kept"
            return
        if "response" in wanted and self._names_the_customer(lesson):
            lesson.failure = "the reply names the customer, which a model does not store"
            return
        name, given = Said(self._frame(lesson)).sentence_keys()[_IN_THIS_STATE], dict(wanted)
        if "response" in given:
            given["response"] = list(template_tokens(given["response"], self.knowledge))
        elif "system_act" in given:  # A decoder may never have worded such an act.
            worded = compose(given["system_act"], self._run(lesson))
            given["response"] = list(template_tokens(worded, self.knowledge))
        replies, old = self._taught.replies, self._taught.replies.get(name)
        replies[name] = given
        if self._is_right(lesson, wanted):
            lesson.learned.append(f"its {' and '.join(wanted)}, for this sentence in this state")
            return
        frame = self._run(lesson)
        del replies[name]
        replies.update({name: old} if old else {})
        if frame.reply and frame.reply.refused:
            lesson.failure = f"the reply is refused, since {frame.reply.refused}"
        else:
            lesson.failure = "a rule decides this reply. Reword it under [replies] in domain.toml"

    def _names_the_customer(self, lesson: Lesson) -> bool:
        knowledge, dialog = self.knowledge, lesson.dialog
        if knowledge.domain.public:
            return False
        privacy = Privacy([dialog], knowledge.domain, knowledge.language, knowledge.tables)
        labelled = label_dialog(dialog, knowledge, self._executor.pipeline)
        return any(item.turn is lesson.turn for item in privacy.private_replies(dialog, labelled))


def _described(said: Said, core: list[int], phrase: Entry) -> str:
    start = said.lead(core[0])[0] if phrase["governed"] else core[0]
    meaning = f'"{phrase["text"]}"' if phrase["text"] else "nothing"
    scope = ", when its action is asked for" if phrase["actions"] else ""
    return f'"{join(said.typed[start : core[-1] + 1])}" means {meaning}{scope}'


def _gist(act: Act) -> set[Any]:
    """An act's items, less the differences that change nothing."""
    plain = [item | {"intent": "inform"} if item["intent"] == "change" else item for item in act]
    return act_items([item for item in plain if item["intent"] not in ("find", "search", "ignore")])


def _informed(state: State, wanted: dict[str, Any]) -> State:
    """The state after an act, where no tracker is there to apply it."""
    act = wanted.get("user_act", ())
    new = {} if any(item["intent"] == "restart" for item in act) else dict(state)
    for item in act:
        if item["intent"] in _INFORMS and "value" in item and "slot" in item:
            new[item["slot"]] = merge(new.get(item["slot"]), item["value"])
    return new
