import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from mossfw.cli.models import (
    Model,
    Tables,
    check_outputs,
    choose_model,
    load_without_actions,
    model_name,
)
from mossfw.cli.terminal import note, say

if TYPE_CHECKING:
    from mossfw.pipeline.replayed import Replay


class Protocol(StrEnum):
    published = "published"
    live = "live"


def command(
    model: Model = None,
    data: Annotated[
        Path | None, Option(help="The dialogs, or a domain folder. Default: the domain's own.")
    ] = None,
    split: Annotated[str, Option(help="train, dev, test or all.")] = "test",
    protocol: Annotated[
        Protocol, Option(help="Follow the recorded responses, or the bot's own.")
    ] = Protocol.published,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    predictions: Annotated[Path | None, Option(help="Write every turn as JSON Lines.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page of scores and errors.")] = None,
    simulate: Annotated[
        int | None, Option(min=1, help="Talk to this many simulated users instead.")
    ] = None,
    tables: Tables = None,
) -> None:
    """Score a model on recorded dialogs or with simulated users."""
    from mossfw.evaluation.dialogs import held_out
    from mossfw.evaluation.scores import evaluate
    from mossfw.evaluation.simulated import simulate_users
    from mossfw.files import write_text

    if simulate and data:
        raise BadParameter("--simulate makes its own dialogs, so it takes no --data.")
    path = choose_model(model)
    bot = load_without_actions(path, tables)
    outputs = {"--predictions": predictions, "--report": report}
    check_outputs(outputs, [path, data or Path(bot.domain.name)], tables)
    if simulate:
        result = simulate_users(bot, simulate)
    else:
        result = evaluate(bot, held_out(bot.domain.name, data, split), protocol.value)
    if predictions:
        write_text(predictions, "".join(_lines(result.replays, bot.domain.name)))
    if report:
        from mossfw.evaluation.report import render_report

        sources = {"Model": str(model or model_name(path))}
        if not simulate:
            sources |= {"Data": str(data or f"the dialogs of {bot.domain.name}"), "Split": split}
        write_text(report, render_report(result, bot, sources))
        note(f"Wrote {report}.")
    scores = result.to_dict()
    say(
        json.dumps(scores)
        if as_json
        else _table({"split": "none" if simulate else split} | scores, len(result.replays))
    )


def _lines(replays: "list[Replay]", domain: str) -> Iterator[str]:
    """Each turn as JSON, with its state as the corpus spells it."""
    from mossfw.pipeline.registry import installed

    source = installed().get("domain", domain) if domain in installed().names("domain") else None
    for replay in replays:
        for index, turn in enumerate(replay.turns):
            line = {"dialog": replay.id, "turn": index, **turn.predicted}
            if source and source.as_published:
                line["state"] = source.as_published(line["state"])
            yield json.dumps(line) + "\n"


def _table(scores: dict[str, Any], dialogs: int) -> str:
    width = max(map(len, scores))
    shown = {name: f"{v:.3f}" if isinstance(v, float) else v for name, v in scores.items()}
    return "\n".join(f"{name:<{width}}  {v}" for name, v in ({"dialogs": dialogs} | shown).items())
