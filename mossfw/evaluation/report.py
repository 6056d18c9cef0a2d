"""The page of `mossfw evaluate --report`: scores, mistakes by kind, and the dialogs with them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from mossfw.evaluation.faults import ComparedDialog, Kind, Mistake, compare_dialog
from mossfw.evaluation.scores import Evaluation
from mossfw.runtime.bot import Bot

_SLOTS_SHOWN = 4
_MEANINGS = {
    "joint_goal_accuracy": "Turns whose whole state is right",
    "joint_goal_accuracy_ignoring_dontcare": "The same, leaving out “no preference”",
    "grounded_success": "Dialogs whose every question is truly answered",
    "match": "Dialogs that end on the right search",
    "success_f1": "Overlap with the columns that the recorded replies tell",
    "bleu": "Overlap with the recorded replies' wording",
    "nlu_accuracy": "Turns whose user's act is wholly right",
    "dst_accuracy": "Turns whose state and requests are wholly right",
    "dpl_accuracy": "Turns whose bot's act is wholly right",
    "user_act_f1": "Parts of the user's acts that are right",
    "system_act_f1": "Parts of the bot's acts that are right",
    "success_accuracy": "Dialogs that reach the right solution",
    "task_success": "Dialogs with true answers, the right search and no unwanted action",
    "replies_replaced": "Turns whose generated reply was refused",
    "calibration_error": "The gap between confidence and accuracy",
}


class _Case(NamedTuple):
    """A dialog with a mistake."""

    number: int
    """For links, since an id may hold anything and need not be unique."""
    dialog: ComparedDialog
    cause: Mistake


_Examples = list[tuple[_Case, Mistake]]


def render_report(result: Evaluation, bot: Bot, sources: Mapping[str, str] = {}) -> str:
    """One HTML page that loads nothing else and runs no script. `sources` says what was scored."""
    dialogs = [compare_dialog(replay, bot.plan) for replay in result.replays]
    failed, slipped = _cases(dialogs, result.failed_at)
    blamed = Counter(case.cause.module for case in failed)
    modules = [step.name for step in bot.plan.scored]
    environment = Environment(
        loader=PackageLoader("mossfw.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        domain=bot.domain,
        sources=sources,
        meanings=_MEANINGS,
        result=result,
        simulated=result.failed_at is not None,
        turns=sum(len(dialog.turns) for dialog in dialogs),
        judged=sum(dialog.is_judged for dialog in dialogs),
        modules=modules,
        blamed={module: blamed[module] for module in modules if blamed[module]},
        failed=failed,
        slipped=slipped,
        kinds=_by_kind([*failed, *slipped]),
        commonest_slots=_commonest_slots,
    )
    # JSON can hold half of a surrogate pair, which no UTF-8 file can.
    return page.encode(errors="replace").decode()


def _cases(
    dialogs: Sequence[ComparedDialog], failed_at: Mapping[str, int] | None
) -> tuple[list[_Case], list[_Case]]:
    """The dialogs that failed, and those with simulated users that succeeded despite a mistake."""
    failed, slipped = list[_Case](), list[_Case]()
    for number, dialog in enumerate(dialogs):
        if mistakes := dialog.mistakes:
            place = None if failed_at is None else failed_at.get(dialog.id)
            cause = mistakes[0] if place is None else dialog.cause(place) or mistakes[0]
            fails = failed_at is None or place is not None
            (failed if fails else slipped).append(_Case(number, dialog, cause))
    return failed, slipped


def _by_kind(cases: Sequence[_Case]) -> list[tuple[tuple[str, Kind], _Examples]]:
    """The examples of each module's each kind of mistake, the commonest first."""
    kinds: dict[tuple[str, Kind], _Examples] = {}
    for case in cases:
        for mistake in case.dialog.mistakes:
            kinds.setdefault((mistake.module, mistake.kind), []).append((case, mistake))
    return sorted(kinds.items(), key=lambda kind: -len(kind[1]))


def _commonest_slots(examples: _Examples) -> list[str]:
    counts = Counter(slot for _, mistake in examples for slot in mistake.slots)
    return [f"{slot} {times}" for slot, times in counts.most_common(_SLOTS_SHOWN)]
