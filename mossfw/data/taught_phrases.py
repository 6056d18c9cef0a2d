"""Guesses which words of a corrected sentence carry its meaning, and what known words they mean."""

import tomllib
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.inference.corrections import LONGEST_PHRASE, NOT, Entry, Said, digest
from mossfw.linking.profile import Profile
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Slot
from mossfw.schema.values import DONTCARE, Value, clauses
from mossfw.text.language import load_language
from mossfw.text.ordinary import is_rare, language_of
from mossfw.text.terms import Terms
from mossfw.text.thesaurus import items
from mossfw.text.tokens import is_unspaced, tokenize

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_WORD_LISTS = [name for name, entry in _LISTS["en"].items() if isinstance(entry, str)]
_MOST_WORDINGS, _FEW_VALUES = 24, 200
_SUBPHRASE = 3


class Phrases:
    def __init__(self, knowledge: Knowledge, sentences: Sequence[str]) -> None:
        """`sentences` are the corrected ones, which help to tell the language."""
        self._knowledge, domain = knowledge, knowledge.domain
        is_english = knowledge.language.get("calendar", {}).get("language") == "en"
        said = (word for text in (*sentences, *knowledge.common) for word in tokenize(text))
        self._code = "en" if is_english or domain.language == "en" else language_of(said)
        self._lists = _LISTS.get(self._code, _LISTS["other"])
        # A bundle of decoders has no thesaurus of its own.
        language = (load_language("en") if self._code == "en" else {}) | knowledge.language
        self._stemming = {"stemmer": "english"} if self._code == "en" else {}
        self._terms = Terms({"linking": self._stemming})
        self._about: dict[str, set[str]] = {
            slot.name: self._terms_of([slot.label, *slot.words]) for slot in domain.slots
        }
        """The terms by which people speak of each slot."""
        self._nouns = self._terms_of([spec.noun for spec in domain.tables])
        if self._code == "en":
            profile = Profile(Knowledge(domain, language, knowledge.tables, knowledge.features))
            self._nouns |= profile.noun_terms
            for phrase, senses in profile.senses.items():
                for slot in senses if len(phrase) == 1 else ():
                    self._about[slot].update(phrase)

    def _terms_of(self, texts: Collection[str]) -> set[str]:
        return {self._terms.term(word) for text in texts for word in tokenize(text)} - {""}

    def empty_table(self) -> dict[str, Any]:
        """The language's table of corrections, with its word lists and no correction."""
        own = self._lists
        lists = {name: set(items(own.get(name, ""))) for name in _WORD_LISTS}
        lists["light"] |= lists["degree"]
        if self._code != "en":
            from wordfreq import top_n_list

            lists["plain"] = {*top_n_list(self._code, 300, "small"), *self._knowledge.common}
            lists["light"] = {*top_n_list(self._code, 40, "small")} - lists["negations"]
        lists["plain"] = self._terms_of(lists["plain"])
        actions = [text for a in self._knowledge.domain.actions for text in (a.label, *a.phrasings)]
        slots, values = self._knowledge.domain.slots, self._knowledge.values
        kinds = (values[s.name] for s in slots if s.kind == "choice" and s.table and s.searchable)
        # The lexicon finds "jackets", but not "jacket".
        short = [v for known in kinds if len(known) <= _FEW_VALUES for v in known if " " not in v]
        lists["domain"] = self._nouns.union(*self._about.values(), self._terms_of(actions + short))
        lists["domain"] = lists["domain"] - lists["plain"] | self._terms_of(lists["things"])
        lists["rows"] = self._nouns | self._terms_of([*short, *lists["things"]])
        return {
            "phrases": {},
            "sentences": {},
            "replies": {},
            "words": {name: sorted(words) for name, words in lists.items()},
            "same": own.get("same", {}),
            "leading": own.get("leading", {}),
            "stemming": self._stemming,
        }

    def cores(self, said: Said, strangers: Sequence[int], act: Act) -> Iterator[list[int]]:
        """The content words that may stand for some of an act, the likeliest first."""
        excludes = any("not" in clauses(item.get("value", "")) for item in act)
        for first, last in dict.fromkeys(self._spans(said, strangers, act)):
            end = last + said.has(last + 1, "particles")
            # "I don't eat meat" does not make "meat" a word for vegetarian.
            negations = said.negations(first)[:1]
            is_word = excludes and first == last and is_rare(said.words[first], self._code)
            for start in ([first] if is_word or not negations else []) + negations:
                core = [place for place in said.content if start <= place <= end]
                is_whole = not any(map(said.is_break, range(start, end)))
                if is_whole and len(core) <= LONGEST_PHRASE and start in core:
                    yield core

    def _spans(self, said: Said, strangers: Sequence[int], act: Act) -> Iterator[tuple[int, int]]:
        slots = [item["slot"] for item in act if item.get("slot") in self._about]
        about = set[str]().union(*(self._about[slot] for slot in slots)) - self._nouns
        known = set[str]().union(*self._about.values()) - self._nouns
        loose = {p for p in said.content if p not in said.mentions and not said.is_plain(p)}
        main = _main(
            said, every := sorted({*strangers, *(p for p in loose if said.terms[p] in about)})
        )
        odd = [place for place in main if place in strangers]
        # "Shoestring" means it by itself. "Tight" may be said of anything, but not "tight budget".
        if len(odd) == 1 and is_rare(said.words[odd[0]], self._code):
            yield odd[0], odd[0]
        valued = {place for place, mention in said.mentions.items() if mention.value}
        joins = {p for p in said.content if said.terms[p] in about and p not in valued}
        joins |= {place for place in loose if said.terms[place] in known}
        for places in filter(None, (main, every)):
            before = max((place for place in said.content if place < places[0]), default=-1)
            later = (p for p in said.content if p > places[-1] and not said.is_plain(p))
            after = min(later, default=-1)
            is_next = not any(places[-1] < place < after for place in said.content)
            # In "sit under the stars" a word for a column is part of the phrase.
            is_column = after in said.mentions or (after >= 0 and said.terms[after] in known)
            if is_column and after not in valued and said.has(after - 1, "articles"):
                yield places[0], after
                if len(places) == 1:
                    continue  # "Sit" alone would be read into every "can we sit".
            yield (
                before if before in joins else places[0],
                after if after in joins and is_next else places[-1],
            )
            yield places[0], places[-1]
        # "Under a tenner" stands where a number would, whatever else the sentence holds.
        if any(self._knowledge.domain.slot[slot].kind in ("number", "time") for slot in slots):
            yield from ((p, p) for p in strangers if said.has(said.lead(p)[0], "governing"))
        plain = (p for p in said.content if said.is_plain(p) and said.terms[p] != NOT)
        yield from ((p, p) for p in plain if slots and not every and said.is_attribute(p))

    def entries(self, said: Said, core: list[int], text: str, act: Act) -> dict[str, Entry]:
        """The phrases by which some words mean a text: all of them, and perhaps a shorter form.

        `act` holds the items that the text stands for.
        """
        about = (term for item in act for term in self._about.get(item.get("slot", ""), ()))
        shared = {"text": text, "about": sorted(set(map(digest, about)))}
        shared["actions"] = self.action_terms(act)
        is_bound = any({"min", "max"} & {*clauses(item.get("value", ""))} for item in act)
        telling = [place for place in core if said.terms[place] != NOT]
        word = said.words[core[0]]
        rare = len(core) == 1 and is_rare(word, self._code) and not is_unspaced(word)
        forms = [core]
        if telling == core and len(core) > _SUBPHRASE:
            forms.append(core[1:])
        elif telling != core and not all(map(said.is_plain, core)):  # "don't eat meat", "no meat"
            forms.append([p for p in core if p not in telling or not said.is_plain(p)])
        found = {}
        for places in forms:
            first, last, (start, lead) = places[0], places[-1], said.lead(places[0])
            idiom = said.has(start, "prepositions") and said.has(start + 1, "articles")
            idiom |= said.words[start] == "for" and said.has(start + 1, "definite")
            takes_object = len(places) == 1 and said.has(last + 1, "objects")
            others = (said.terms[place] for place in said.content if place not in places)
            needs_lead = is_bound or (len(places) == 1 and not rare)
            found[said.phrase_key(places)] = shared | {
                "lead": lead,
                "governed": needs_lead and start < first and said.has(start, "governing"),
                "compound": last - first + 1 == len(places)
                and not any(said.has(place, "prepositions") for place in places),
                "personal": start < first and said.has(start, "selves") and telling == core,
                "idiom": idiom and start + 1 < first and not said.describes(last),
                "verbal": takes_object or said.has(start, "copulas"),
                "attribute": len(places) == 1 and said.is_plain(first),
                "distinct": (rare and not takes_object) or len(set(telling) & set(places)) > 1,
                "proper": said.is_proper(first),
                "beside": sorted(set(map(digest, others))),
                "heeds": [],
            }
        return found

    def action_terms(self, act: Act) -> list[str]:
        """The terms that ask for an action, if an act only fills in slots that are its alone."""
        domain = self._knowledge.domain
        slots = [domain.slot.get(item.get("slot", "")) if "value" in item else None for item in act]
        if not all(slot and not slot.table for slot in slots):
            return []
        specs = [a for a in domain.actions if any(item["slot"] in a.slots for item in act)]
        texts = [text for a in specs for text in (a.name.replace("_", " "), a.label, *a.phrasings)]
        usual = [self._lists.get(name, "") for name in ("light", "plain", "things")]
        return sorted(self._terms_of(texts) - self._terms_of(usual) - self._nouns)

    def negated(self, text: str) -> dict[str, list[str]]:
        """Ways to say that a text is not wanted, by the word that says so."""
        plain = {word: word + " {}" for word in items(self._lists["negations"])}
        forms = self._lists.get("negating", plain).items()
        return {word: [form.replace("{}", text) for form in items(ways)] for word, ways in forms}

    def wordings(self, missing: Act) -> list[str]:
        """Words that a bot may already read as those items of an act."""
        ways = product(*(dict.fromkeys(self._wordings(item)) for item in missing))
        return [" ".join(dict.fromkeys(way)) for way in list(ways)[:_MOST_WORDINGS]]

    def _wordings(self, item: dict[str, Any]) -> Iterator[str]:
        domain = self._knowledge.domain
        slot = domain.slot.get(item.get("slot", ""))
        if slot is None:
            # A yes or a no decides whether an action runs, so it is never guessed from a phrase.
            if item["intent"] not in ("affirm", "deny"):
                yield from items(self._lists.get("intents", {}).get(item["intent"], ""))
                yield from self._cue(item["intent"])
                yield from (spec.label for spec in domain.actions if spec.name == item["intent"])
                yield from domain.phrasings.get(item["intent"], ())[:1]
        elif "value" not in item:
            yield from (slot.label, *slot.questions[:1])
        else:
            yield from self._value_wordings(slot, item["value"])

    def _cue(self, name: str) -> list[str]:
        return self._knowledge.language.get("cues", {}).get(name, [])[:1]

    def _value_wordings(self, slot: Slot, value: Value) -> Iterator[str]:
        label, is_english = slot.label, self._code == "en"
        if value == DONTCARE:
            yield from (f"{word} {label}" for word in self._cue("dontcare"))
        elif slot.kind == "flag":
            leads = ("", "with ", "has ") if value == "yes" else ("without ", "no ")
            yield from (lead + label for lead in leads if is_english or not lead)
        elif not isinstance(value, dict):
            text = value if isinstance(value, str) else " or ".join(value)
            if slot.kind not in ("choice", "name"):
                yield label  # The sentence has the number, and another word for its column.
            yield from (text, f"{text} {label}", f"{label} {text}")
            yield from (phrasing.replace("{value}", text) for phrasing in slot.phrasings[:1])
        else:
            yield label
            yield from value.get("not", ())[:1]  # The sentence has the negation.
            parts = [
                f"{word} {value[clause] if clause != 'not' else ' or '.join(value[clause])}"
                for clause, cue in (("min", "min"), ("max", "max"), ("not", "negation"))
                for word in (self._bound(cue) if clause in value else ())
            ]
            parts += [value["pick"]] if "pick" in value and is_english else []
            parts += [word for clause in ("all", "has", "about") for word in value.get(clause, ())]
            if text := " ".join(parts):
                yield from (f"{text} {label}", f"{label} {text}", text, f"with {label} {text}")

    def _bound(self, cue: str) -> list[str]:
        inclusive = {"min": ["at least"], "max": ["at most"]} if self._code == "en" else {}
        return inclusive.get(cue) or self._cue(cue)


def _main(said: Said, places: Sequence[int]) -> list[int]:
    """The places less those that give a reason or an occasion, as in "for the slopes"."""
    kept: list[int] = []
    aside = False
    for place, word in enumerate(said.words):
        if said.is_break(place) or word == "so":
            aside = False
            if word == "so" and any(later > place for later in places):
                kept.clear()
        elif said.has(place, "adjuncts") and kept:
            aside = True
        elif place in places and not aside:
            kept.append(place)
    return kept
