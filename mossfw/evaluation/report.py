"""The page of `mossfw evaluate --report`: scores, confusions, and who failed each dialog."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mossfw.evaluation.faults import ComparedDialog, compare_dialog, confusions
from mossfw.evaluation.scores import Evaluation
from mossfw.pipeline.plan import Step
from mossfw.runtime.bot import Bot

_CONFUSIONS_SHOWN = 8


def render_report(result: Evaluation, bot: Bot) -> str:
    """One HTML page that loads nothing else and runs no script."""
    dialogs = [compare_dialog(replay, bot.plan) for replay in result.replays]
    failed = [(dialog, *fault) for dialog in dialogs if (fault := dialog.first_fault)]
    blamed = Counter(culprit.module for _, _, culprit in failed)
    environment = Environment(
        loader=PackageLoader("mossfw.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        domain=bot.domain,
        result=result,
        turns=sum(len(dialog.turns) for dialog in dialogs),
        modules=[_module(step, dialogs, blamed[step.name]) for step in bot.plan.scored],
        failed=failed,
        has_labels=any(turn.gold.keys() - {"response"} for r in result.replays for turn in r.turns),
    )
    # JSON can hold half of a surrogate pair, which no UTF-8 file can.
    return page.encode(errors="replace").decode()


def _module(step: Step, dialogs: Sequence[ComparedDialog], blamed: int) -> dict[str, Any]:
    compared = [
        comparison
        for dialog in dialogs
        for turn in dialog.turns
        for comparison in turn.comparisons
        if comparison.module == step.name and comparison.gold is not None
    ]
    counts = confusions(dialogs, step.name)
    derived = not any(comparison.binding for comparison in compared)
    # Such a rule's gold is its own result on the gold inputs: a difference is an earlier module's.
    is_echo = step.is_rule and derived and step.codec != "acts"
    return {
        "name": step.name,
        "field": step.writes,
        "blamed": blamed,
        "derived": derived,
        "confusions": [] if is_echo else counts.most_common(_CONFUSIONS_SHOWN),
        "total": counts.total(),
    }
