"""The built-in kinds of answer, in the order in which they are asked."""

from collections.abc import Callable

from mossfw.answers import checks, comparisons, doubts, lists, offers, records
from mossfw.faq.answer import answer_from_faq
from mossfw.faq.service import refusal
from mossfw.faq.small_talk import greeting
from mossfw.pipeline.declarations import Answer
from mossfw.pipeline.frame import Found, Frame, Proposal
from mossfw.pipeline.hooks import hookimpl


def _of_search(name: str, propose: Callable[[Frame, Found], Proposal | None]) -> Answer:
    def if_understood(frame: Frame) -> Proposal | None:
        read = "user_act" in frame.values
        proposal = propose(frame, frame.found) if read and frame.found else None
        return None if proposal is None or frame.is_unclear else proposal

    return Answer(name, if_understood, added_when=lambda domain: bool(domain.tables))


@hookimpl
def mossfw_answers() -> list[Answer]:
    return [
        Answer("record", records.answer, True, lambda domain: bool(domain.records)),
        Answer("faq", answer_from_faq, aside=True, added_when=lambda domain: bool(domain.faq)),
        _of_search("which-column", doubts.ask_which),
        _of_search("which-currency", doubts.ask_for_currency),
        _of_search("which-row", doubts.ask_which_row),
        _of_search("comparison", comparisons.compare),
        _of_search("values", lists.values),
        _of_search("count", lists.count),
        _of_search("list", lists.list_rows),
        _of_search("yes-no", checks.check),
        _of_search("offer", offers.offer),
        Answer("faq-greeting", greeting, added_when=lambda domain: domain.is_only_a_faq),
        Answer("record-help", records.explain, added_when=lambda domain: bool(domain.records)),
        Answer("faq-refusal", refusal, added_when=lambda d: bool(d.faq and d.tables)),
    ]
