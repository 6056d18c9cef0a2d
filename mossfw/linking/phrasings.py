"""Recognises the owner's own phrasings: of an intent, and of asking for an action."""

from functools import cached_property

from mossfw.dialog.requests import is_delicate
from mossfw.linking.message import Message
from mossfw.linking.profile import Profile

_ALIKE_ENOUGH = 0.6


class Phrasings:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        domain = profile.knowledge.domain
        self._idle = {profile.terms.term(word) for word in profile.lists["grammar"]}
        self._bookable = set(map(profile.terms.term, profile.lists["bookable"]))
        self._intents = [
            (intent, self._telling(text))
            for intent, texts in domain.phrasings.items()
            for text in texts
        ]
        self._actions = [
            (spec.name, self._telling(text))
            for spec in domain.actions
            for text in (spec.name.replace("_", " "), spec.label, *spec.phrasings)
        ]

    @cached_property
    def _delicate(self) -> set[str]:
        knowledge = self._profile.knowledge
        return {spec.name for spec in knowledge.domain.actions if is_delicate(spec, knowledge)}

    def _telling(self, text: str) -> list[str]:
        terms = self._profile.terms.phrase(text)
        return [term for term in terms if term not in self._idle] or list(terms)

    def _widened(self, terms: set[str]) -> set[str]:
        alike = self._profile.thesaurus.alike
        return terms.union(way[0] for t in terms for way in alike.get((t,), ()) if len(way) == 1)

    def intent(self, message: Message) -> tuple[str, float] | None:
        """The intent whose phrasing shares most of its words with the message, and that share."""
        if not self._intents:
            return None
        said = set(self._telling(message.text))
        wide = self._widened(said)
        scores = (
            (2 * len(wide.intersection(terms)) / (len(said) + len(set(terms))), intent)
            for intent, terms in self._intents
            if terms[2:] or (terms and wide.issuperset(terms))  # Half of two words is too little.
        )
        score, intent = max(scores, default=(0, ""))
        return (intent, score) if score >= _ALIKE_ENOUGH else None

    def action(self, message: Message) -> str | None:
        """The action whose words the message has, unless it asks for something else by them."""
        if not self._actions:
            return None
        marked = message.having("do")
        asks = bool(marked) or message.intent_odds["do"] > 0.5
        places = marked or message.content
        wide = self._widened({message.terms[place] for place in places})
        bookable = self._bookable
        best, score = None, 0.0
        for name, terms in self._actions:
            shared = len(wide.intersection(terms))
            whole = shared == len(set(terms))
            # Without its verb, "a table for two" still asks to book one.
            verb = not wide.isdisjoint(terms[:1]) or (
                marked
                and name not in self._delicate
                and wide <= self._widened({*terms, *bookable}) | self._idle
            )
            if verb and (asks or (whole and shared > 1)) and shared + whole + 0.1 > score:
                best, score = name, shared + whole + 0.1
        if best is None:
            return None
        known = {term for name, terms in self._actions if name == best for term in terms}
        known = self._widened(known) | self._idle | self._profile.soft
        known |= bookable
        if any(
            message.terms[p] not in known and p not in message.nouns and not message.links[p]
            for p in marked
        ):
            return None
        message.used.update(
            p for p in places if p in marked or message.terms[p] in known - self._profile.soft
        )
        return best
