"""Replays recorded dialogs and corrections through a bot, beside their labels."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve

from mossfw.authoring.labels import named_slots
from mossfw.data.derive import label_dialog, own_labels
from mossfw.db.knowledge import Knowledge
from mossfw.errors import DataError, choices
from mossfw.evaluation.labels import comparable
from mossfw.pipeline.frame import Frame
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.runtime.bot import Bot
from mossfw.runtime.conversation import Turn
from mossfw.runtime.replay import replay
from mossfw.schema.dialog import CORRECTED, Dialog, DialogTurn
from mossfw.schema.domain import Domain
from mossfw.schema.values import DONTCARE, normal


def check_slots(dialog: Dialog, domain: Domain, place: str) -> None:
    """Refuse a label that no bot of the domain could match."""
    for number, turn in enumerate(vouched(dialog).turns, 1):
        for name in named_slots(turn):
            if name not in domain.slot:
                known = f"Use one of: {choices(domain.slot)}"
                raise DataError(f"{place}, turn {number}: unknown slot {name!r}. {known}.")
            slot, value = domain.slot[name], turn.labels.get("state", {}).get(name, DONTCARE)
            is_name = slot.kind == "name" and isinstance(value, str) and value != DONTCARE
            if is_name and not slot.searchable:
                raise DataError(
                    f"{place}, turn {number}: this bot's state never holds a row's {name!r}. "
                    "Leave it out, or give it in the user_act."
                )


def vouched(dialog: Dialog) -> Dialog:
    """A correction with only the labels that the operator gave. The rest were the bot's own."""
    if not _is_correction(dialog):
        return dialog
    turns = []
    for turn in dialog.turns:
        names = {CORRECTED, *turn.labels.get(CORRECTED, ())}
        names |= {"requests", "spellings"} if "state" in names else set()
        turns.append(evolve(turn, labels={n: v for n, v in turn.labels.items() if n in names}))
    return evolve(dialog, turns=tuple(turns))


def labelled_fields(turn: DialogTurn) -> frozenset[str]:
    """A recorded response is one wording of many, unless it is a correction."""
    reworded = "response" in turn.labels.get(CORRECTED, ()) and turn.response is not None
    return frozenset(turn.labels).union(["response"] * reworded)


def replay_recorded(
    bot: Bot, dialogs: Sequence[Dialog], live: bool = False
) -> Iterator[tuple[Replay, list[tuple[Frame, Frame]]]]:
    """Each dialog's replay, with each turn's predicted frame and its gold one. No action runs."""
    knowledge, learned = bot.knowledge.current(), frozenset(bot.stored.vocabulary.tokens)
    own, calibration = own_labels(map(vouched, dialogs)), bot.stored.manifest.calibration
    replayed = replay(bot.executor, knowledge, dialogs, live, learned=learned)
    for dialog, frames in zip(dialogs, replayed, strict=True):
        if any(scene := _scene(dialog, frames)):
            (frames,) = replay(bot.executor, knowledge, [dialog], live, [scene], learned)
        golds, turns = _gold_frames(vouched(dialog), knowledge, bot, own), []
        for frame, gold, said in zip(frames, golds, vouched(dialog).turns, strict=True):
            predicted = Turn(frame, bot.pipeline, calibration).to_dict()
            labelled = labelled_fields(said)
            turns.append(ReplayedTurn(said.user, said.response, predicted, gold.values, labelled))
        result = Replay(dialog.id, comparable(turns, knowledge), knowledge, bot.pipeline.fields)
        yield result, list(zip(frames, golds, strict=True))


def _gold_frames(
    dialog: Dialog, knowledge: Knowledge, bot: Bot, own: frozenset[str]
) -> list[Frame]:
    """Training guesses a turn's requests from its words. A guess is no ground for failing it."""
    items = label_dialog(dialog, knowledge, bot.pipeline, underived=own)
    for item in items:
        if item.turn.labels.keys().isdisjoint(("requests", "user_act")):
            item.frame.values.pop("requests", None)
    return [item.frame for item in items]


def _is_correction(dialog: Dialog) -> bool:
    return any(CORRECTED in turn.labels for turn in dialog.turns)


def _scene(dialog: Dialog, frames: list[Frame]) -> list[dict[str, Any]]:
    """The states to give a correction's earlier turns, from the first that the bot reads anew."""
    given, strayed = list[dict[str, Any]](), False
    for turn, frame in zip(dialog.turns, frames, strict=True) if _is_correction(dialog) else ():
        state = None if CORRECTED in turn.labels else turn.labels.get("state")
        if state is None or "state" not in frame.values:
            given.append({})
            continue
        state = {slot: v for slot, v in state.items() if slot in frame.knowledge.domain.slot}
        strayed = strayed or normal(state) != normal(frame.state)
        given.append({"state": state, "requests": frame.requests} if strayed else {})
    return given
