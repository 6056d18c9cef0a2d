"""A study's results as a Markdown table or a plot."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from mossfw.experiment.grid import Scores
from mossfw.experiment.studies import Cell, Study

HEADINGS = {
    "match": "Match",
    "success_f1": "Success F1",
    "bleu": "BLEU",
    "joint_goal_accuracy": "Joint goal",
    "grounded_success": "Grounded success",
    "live_grounded_success": "Grounded success, `live`",
    "nlu_accuracy": "NLU accuracy",
    "dst_accuracy": "DST accuracy",
    "dpl_accuracy": "DPL accuracy",
    "success_accuracy": "Success accuracy",
    "user_act_f1": "User act F1",
    "replies_replaced": "Replies replaced",
}
_SEARCH = ("match", "success_f1", "bleu", "joint_goal_accuracy")
_COMPLEX = ("nlu_accuracy", "dst_accuracy", "dpl_accuracy", "success_accuracy", "bleu")
METRICS = {
    "headline": (*_SEARCH, "grounded_success", "live_grounded_success", "replies_replaced"),
    "table1": (*_SEARCH, "replies_replaced"),
    "ablations": (*_SEARCH, "grounded_success", "replies_replaced"),
    "table4": _COMPLEX,
    "partial": ("user_act_f1", "joint_goal_accuracy", "dpl_accuracy", "bleu"),
    "figure2": _SEARCH,
    "figure3": _COMPLEX,
}


def summary(runs: Sequence[Scores], metric: str) -> str:
    """The mean, with the standard deviation if there are several runs."""
    values = [run[metric] for run in runs if metric in run]
    if not values:
        return "–"
    spread = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.3f}{spread}"


def _present(study: Study, results: Mapping[Cell, Scores], metrics: Sequence[str]) -> list[str]:
    return [m for m in metrics if any(m in results[c] for cells in study.values() for c in cells)]


def table(
    study: Study, results: Mapping[Cell, Scores], metrics: Sequence[str], title: str = "Model"
) -> str:
    shown = _present(study, results, metrics)
    rows = [
        [row, *(summary([results[cell] for cell in cells], metric) for metric in shown)]
        for row, cells in study.items()
    ]
    header = [title, *(HEADINGS[metric] for metric in shown)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def plot(study: Study, results: Mapping[Cell, Scores], metrics: Sequence[str], file: Path) -> None:
    """Each score against the share of the training dialogs."""
    from matplotlib.figure import Figure

    shown = _present(study, results, metrics)
    figure = Figure(figsize=(2.9 * len(shown), 3), layout="constrained")
    for axes, metric in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        for (row, cells), marker in zip(study.items(), "os^vD", strict=False):
            shares = [100 * cell.fraction for cell in cells]
            axes.plot(shares, [results[c].get(metric) for c in cells], marker=marker, label=row)
        axes.set(title=HEADINGS[metric], xlabel="% of training dialogs", xticks=shares)
        axes.grid(alpha=0.3)
    figure.axes[0].legend(fontsize="small")
    figure.savefig(file, dpi=90)
