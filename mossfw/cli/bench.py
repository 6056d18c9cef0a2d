import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mossfw.cli.models import Model, choose_model
from mossfw.cli.terminal import say

_EAGER_DIALOGS = 60


def command(
    model: Model = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    data: Annotated[
        Path | None, Option(help="Dialogs whose user turns to time. Default: simulated users.")
    ] = None,
    turns: Annotated[int, Option(min=10, help="About how many turns to time.")] = 2000,
) -> None:
    """Time whole turns on one thread. A bundle whose run is in runs/ is compared with PyTorch."""
    import psutil

    from mossfw.evaluation.timing import made_up_scripts, time_turns
    from mossfw.runtime.bot import load

    path = choose_model(model)
    bot = load(path)
    bot.conversation().say("hello")
    memory = psutil.Process().memory_info().rss / 2**20
    if data is None:
        scripts = made_up_scripts(bot, turns)
    else:
        from mossfw.evaluation.dialogs import held_out

        dialogs = held_out(bot.domain.name, data, "test")
        scripts = [[turn.user for turn in dialog.turns] for dialog in dialogs]
    # A bot of its own, so that nothing is warm from making the scripts.
    figures = time_turns(load(path), scripts) | {"memory_mib": round(memory, 1)}
    figures["modules_p50_ms"] = time_turns(load(path), scripts, trace=True)["modules_p50_ms"]
    if source := _run_of(bot.stored.manifest.report.get("weights_sha256")):
        eager = time_turns(load(source), scripts[:_EAGER_DIALOGS])["p50_ms"]
        figures |= {"eager_p50_ms": eager, "speedup": round(eager / figures["p50_ms"], 1)}
    say(json.dumps(figures) if as_json else _table(figures))


def _run_of(weights: str | None) -> Path | None:
    from mossfw.files import sha256

    files = Path("runs").glob("*/weights.safetensors") if weights else ()
    return next((file.parent for file in files if sha256(file) == weights), None)


def _table(figures: dict[str, Any]) -> str:
    rows = [(name, value) for name, value in figures.items() if not isinstance(value, dict)]
    rows += [(f"  {name} p50_ms", value) for name, value in figures["modules_p50_ms"].items()]
    return "\n".join(f"{name:<22}{value}" for name, value in rows)
