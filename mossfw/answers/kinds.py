"""The built-in kinds of answer, in the order in which they are asked."""

from collections.abc import Callable
from operator import itemgetter

from mossfw.answers import checks, comparisons, doubts, lists, offers, records
from mossfw.faq.answer import answer_from_faq
from mossfw.faq.service import refusal
from mossfw.faq.small_talk import greeting
from mossfw.linking.access import FOREIGN
from mossfw.pipeline.declarations import Answer
from mossfw.pipeline.frame import Found, Frame, Proposal
from mossfw.pipeline.hooks import hookimpl

_INTENT = itemgetter("intent")


def _of_search(
    name: str, propose: Callable[[Frame, Found], Proposal | None], *intents: str
) -> Answer:
    """With `intents`, it is asked only about an act that has one of them."""
    wanted = frozenset(intents)

    def if_understood(frame: Frame) -> Proposal | None:
        if (act := frame.values.get("user_act")) is None or frame.found is None:
            return None
        if wanted and wanted.isdisjoint(map(_INTENT, act)):
            return None
        proposal = propose(frame, frame.found)
        return None if proposal is None or frame.is_unclear else proposal

    return Answer(name, if_understood, added_when=lambda domain: bool(domain.tables))


# Made once, since the conformance checks know a built-in kind by its identity.
_KINDS = [
    Answer("record", records.answer, True, lambda domain: bool(domain.records)),
    Answer("faq", answer_from_faq, aside=True, added_when=lambda domain: bool(domain.faq)),
    _of_search("which-column", doubts.ask_which, "ambiguous"),
    _of_search("which-currency", doubts.ask_for_currency, FOREIGN),
    _of_search("which-row", doubts.ask_which_row),
    _of_search("comparison", comparisons.compare, "compare", "request"),
    _of_search("values", lists.values, "values"),
    _of_search("count", lists.count, "count"),
    _of_search("list", lists.list_rows, "list", "more", "back"),
    _of_search("yes-no", checks.check, "verify"),
    _of_search("offer", offers.offer),
    Answer("faq-greeting", greeting, added_when=lambda domain: domain.is_only_a_faq),
    Answer("record-help", records.explain, added_when=lambda domain: bool(domain.records)),
    Answer("faq-refusal", refusal, added_when=lambda d: bool(d.faq and d.tables)),
]


@hookimpl
def mossfw_answers() -> list[Answer]:
    return list(_KINDS)
