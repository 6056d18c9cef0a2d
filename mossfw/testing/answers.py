"""The check for kinds of answer."""

import re
from collections.abc import Sequence
from copy import deepcopy

from attrs import evolve

from mossfw.errors import PluginError
from mossfw.inference.executor import Executor
from mossfw.pipeline.declarations import Answer
from mossfw.pipeline.frame import Context, Frame, Proposal
from mossfw.pipeline.guards import checked_answer
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.registry import from_package
from mossfw.pipeline.resolver import resolve
from mossfw.schema.dialog import Corpus
from mossfw.testing.promises import ConformanceError, expect, never_raises
from mossfw.testing.samples import demo_corpus, knowledge_of

_LINKED = ("linker", "tracker", "asides", "answers", "rule-policy", "templates")
_STRAYS = ("", "?", "qwertyz plonk", "hello", "start over")
"""Messages that are for no kind of answer. Each is tried at every point of the conversation."""


def check_answer(answer: Answer, messages: Sequence[str], corpus: Corpus | None = None) -> None:
    """A kind of answer gives the reply to the last of `messages`, and leaves stray ones alone.

    They are one conversation with a linked bot, in which no action runs. The answer need not be
    installed. The default corpus is the demo's.
    """
    corpus = corpus or demo_corpus()
    name, knowledge = f"The answer {answer.name!r}", knowledge_of(corpus)
    with never_raises(f"{name}, asked whether a domain gets it,"):
        wanted = answer.added_when(knowledge.domain)
    expect(wanted, f"{name} is not added to {knowledge.domain.name!r}. Pass a corpus that gets it.")
    pipeline = Pipeline(resolve(_LINKED, knowledge.domain, from_package("mossfw")))
    watched = _watched(answer, name)
    kinds = [watched if kind.name == answer.name else kind for kind in pipeline.answers]
    pipeline.answers = kinds if watched in kinds else [watched, *kinds]

    def turn(text: str, context: Context) -> Frame:
        frame = Frame(knowledge, text, context)
        with never_raises(f"Saying what {answer.name!r} proposes for {text!r}"):
            Executor(pipeline).walk([frame])
        return frame

    def replied(frame: Frame) -> bool:
        return frame.values.get("aside" if answer.aside else "answer") == answer.name

    context, answered = Context(), False
    for text in messages:
        for stray in _STRAYS:
            expect(not replied(turn(stray, context)), f"{name} must return None for {stray!r}.")
        frame = turn(text, context)
        context, answered = frame.outcome(), replied(frame)
    expect(answered, f"{name} must give the reply to the last of the messages.")
    for holder in re.findall(r"<\w+>", frame.proposal.template):
        expect(holder not in context.text, f"{name} has no filler for {holder}.")


def _watched(answer: Answer, name: str) -> Answer:
    """The answer, which raises `ConformanceError` when a proposal breaks a promise."""
    checked = checked_answer(answer, "the package under test")

    def propose(frame: Frame) -> Proposal | None:
        before = deepcopy((frame.values, frame.previous))
        with never_raises(f"{name}, given {frame.text!r},"):
            try:
                proposal, again = checked.propose(frame), checked.propose(frame)
            except PluginError as error:
                raise ConformanceError(str(error)) from None
        expect(proposal == again, f"{name} must propose the same for the same turn.")
        expect(
            (frame.values, frame.previous) == before,
            f"{name} changed the frame. Return what is to be remembered as Proposal(memory=...).",
        )
        return proposal

    return evolve(answer, propose=propose)
