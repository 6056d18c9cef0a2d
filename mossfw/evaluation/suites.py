"""Runs the files of `mossfw test`: hand-written conversations, labelled dialogs and corrections."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from attrs import frozen

from mossfw.errors import DataError
from mossfw.evaluation.expectations import Failure, difference, play
from mossfw.evaluation.faults import ComparedTurn, compare_dialog
from mossfw.evaluation.recorded import check_slots, labelled_fields, replay_recorded, vouched
from mossfw.evaluation.scripts import Script, read_scripts, unknown
from mossfw.pipeline.declarations import LABELS
from mossfw.pipeline.registry import from_package
from mossfw.runtime.bot import Bot
from mossfw.schema.dialog import CORRECTED, Dialog
from mossfw.sheets.documents import JSON_SUFFIXES


@frozen
class Result:
    """How one conversation went."""

    file: Path
    name: str
    failures: list[Failure]
    skipped: bool = False
    """Whether it is a dialog without any label that the model can be held to."""


def run_files(files: Sequence[Path], bot: Bot) -> Iterator[Result]:
    """Every file is read and checked before the first conversation runs."""
    runs = []
    for file in dict.fromkeys(files):
        if not file.is_file():
            raise DataError(f"{file} is not a file.")
        if file.suffix.lower() == ".toml":
            scripts = read_scripts(file, bot.domain)
            runs.append(partial(_played, file, scripts, bot))
        elif file.suffix.lower() in JSON_SUFFIXES:
            runs.append(partial(_replayed, file, _read_dialogs(file, bot), bot))
        else:
            raise DataError(
                f"{file}: write tests in a .toml file, or give dialogs in a .jsonl one."
            )
    for run in runs:
        yield from run()


def _played(file: Path, scripts: Sequence[Script], bot: Bot) -> Iterator[Result]:
    return (Result(file, script.name, play(script, bot)) for script in scripts)


def _read_dialogs(file: Path, bot: Bot) -> Sequence[Dialog]:
    """The reader takes an unknown key for a plugin's label. Here it would pass unchecked."""
    dialogs = from_package("mossfw").read_corpus(file, "native").dialogs
    valid = {"user", "requests", CORRECTED, "spellings", *LABELS, *_judged(bot)}
    for dialog in dialogs:
        place = f"{file}: dialog {dialog.id}"
        check_slots(dialog, bot.domain, place)
        for number, turn in enumerate(dialog.turns, 1):
            for name in (*turn.labels, *turn.labels.get(CORRECTED, ())):
                if name not in valid:
                    raise DataError(f"{place}, turn {number}: {unknown('key', name, valid)}")
    if not any(_is_judged(dialog, bot) for dialog in dialogs):
        raise DataError(
            f"{file} expects nothing of this model, so it cannot fail. Give a turn a label such as "
            '"state", or write the tests in a .toml file. A recorded "response" is not compared.'
        )
    return dialogs


def _judged(bot: Bot) -> set[str]:
    """The labels that the model can be held to."""
    written = {step.writes for step in bot.plan.scored}
    return written | (bot.pipeline.fields & {*LABELS, "requests"})


def _is_judged(dialog: Dialog, bot: Bot) -> bool:
    return any(labelled_fields(turn) & _judged(bot) for turn in vouched(dialog).turns)


def _replayed(file: Path, dialogs: Sequence[Dialog], bot: Bot) -> Iterator[Result]:
    for dialog, (replay, _) in zip(dialogs, replay_recorded(bot, dialogs), strict=True):
        failures = []
        for number, compared in enumerate(compare_dialog(replay, bot.plan).turns, 1):
            turn = compared.turn
            if lines := list(_new_differences(compared)):
                place = f"{file}: dialog {dialog.id}, turn {number}"
                failures.append(Failure(place, turn.user, turn.predicted["text"], lines))
        yield Result(file, dialog.id, failures, not _is_judged(dialog, bot))


def _new_differences(compared: ComparedTurn) -> Iterator[str]:
    """A turn's differences, less those of its state that an earlier turn has shown."""
    old, new = ({s for m in ms for s in m.slots} for ms in (compared.carried, compared.made))
    for each in compared.comparisons:
        if slots := [s for s in each.slots if each.field != "state" or s not in old - new]:
            yield difference(each.field, *reversed(each.sides(slots)))
