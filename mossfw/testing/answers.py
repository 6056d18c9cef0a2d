"""The check for kinds of answer."""

import re
from collections.abc import Sequence
from copy import copy, deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import evolve

from mossfw.dialog.calls import skip_action
from mossfw.dialog.templates import COUNT
from mossfw.errors import PluginError
from mossfw.pipeline.declarations import Answer
from mossfw.pipeline.frame import Frame, Proposal
from mossfw.pipeline.guards import checked_answer
from mossfw.pipeline.registry import from_package
from mossfw.runtime.bot import Bot, load
from mossfw.runtime.conversation import Turn
from mossfw.schema.dialog import Corpus
from mossfw.testing.promises import ConformanceError, expect, never_raises
from mossfw.testing.samples import demo_corpus

_LINKED = ("linker", "tracker", "asides", "answers", "rule-policy", "templates")
_STRAYS = ("", "?", "qwertyz plonk", "thanks, goodbye")
"""Messages that are for no kind of answer. Each is tried at every point of the conversation."""


def check_answer(answer: Answer, messages: Sequence[str], corpus: Corpus | None = None) -> None:
    """A kind of answer gives the reply to the last of `messages`, and leaves stray ones alone.

    They are one conversation with a linked bot, in which no action runs. The answer need not be
    installed. The default corpus is the demo's.
    """
    corpus, name = corpus or demo_corpus(), f"The answer {answer.name!r}"
    bot = _linked_bot(corpus)
    with never_raises(f"{name}, asked whether a domain gets it,"):
        wanted = answer.added_when(bot.domain)
    expect(wanted, f"{name} is not added to {bot.domain.name!r}. Pass a corpus that gets it.")
    watched = _watched(answer, name)
    kinds = [watched if kind.name == answer.name else kind for kind in bot.pipeline.answers]
    bot.pipeline.answers = kinds if watched in kinds else [watched, *kinds]
    chat, answered = bot.conversation(perform=skip_action), False

    def replied(turn: Turn) -> bool:
        return turn.outputs["aside" if answer.aside else "answer"] == answer.name

    for text in messages:
        with never_raises(f"Saying what {answer.name!r} proposes"):
            for stray in _STRAYS:
                expect(not replied(chat.preview(stray)), f"{name} must return None for {stray!r}.")
            turn = chat.say(text)
        answered = replied(turn)
    expect(answered, f"{name} must give the reply to the last of the messages.")


def _linked_bot(corpus: Corpus) -> Bot:
    """It has no network, so this takes a moment and needs no torch."""
    from mossfw.training.train import train

    with TemporaryDirectory() as folder:
        return load(train(evolve(corpus, dialogs=()), Path(folder) / "run", _LINKED))


def _watched(answer: Answer, name: str) -> Answer:
    """The answer, which raises `ConformanceError` when a proposal breaks a promise."""
    is_built_in = any(entry.declaration is answer for entry in from_package("mossfw").entries)

    def propose(frame: Frame) -> Proposal | None:
        before = deepcopy((frame.values, frame.previous))
        with never_raises(f"{name}, given {frame.text!r},"):
            proposal, again = (answer.propose(_with_own_memory(frame)) for _ in range(2))
        expect(proposal == again, f"{name} must propose the same for the same turn.")
        expect(
            (frame.values, frame.previous) == before,
            f"{name} changed the frame. Return what is to be remembered as Proposal(memory=...).",
        )
        # Only a built-in kind may remember that a record was granted.
        shown = proposal._replace(memory={}) if is_built_in and proposal else proposal
        try:
            checked_answer(evolve(answer, propose=lambda _: shown), "your package").propose(frame)
        except PluginError as error:
            raise ConformanceError(str(error)) from None
        for holder in re.findall(r"<\w+>", proposal.template) if proposal else ():
            filled = holder == COUNT or (proposal and holder in proposal.fillers)
            expect(filled, f"{name} has no filler for {holder}.")
        return proposal

    return evolve(answer, propose=propose)


def _with_own_memory(frame: Frame) -> Frame:
    other = copy(frame)
    other.memory = deepcopy(frame.memory)
    return other
