import json
from importlib.util import find_spec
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
        Path | None,
        Option(help="Dialogs whose user turns to time, held-out first. Default: simulated users."),
    ] = None,
    turns: Annotated[int, Option(min=10, help="The most turns to time.")] = 2000,
) -> None:
    """Time whole turns on one thread. A bundle whose run is in runs/ is compared with PyTorch."""
    import psutil

    from mossfw.evaluation.timing import made_up_scripts, recorded_scripts, time_turns
    from mossfw.runtime.bot import load

    path = choose_model(model)
    bot = load(path)
    bot.warm_up()
    memory = psutil.Process().memory_info().rss / 2**20
    scripts = recorded_scripts(bot, data, turns) if data else made_up_scripts(bot, turns)
    # A fresh bot for each pass, so that it sees every turn for the first time.
    figures = time_turns(load(path), scripts) | {"memory_mib": round(memory, 1)}
    figures["modules_p50_ms"] = time_turns(load(path), scripts, trace=True)["modules_p50_ms"]
    if source := _run_of(bot.stored.manifest.report.get("weights_sha256")):
        eager = time_turns(load(source), scripts[:_EAGER_DIALOGS])["p50_ms"]
        figures |= {"eager_p50_ms": eager, "speedup": round(eager / figures["p50_ms"], 1)}
    say(json.dumps(figures) if as_json else _table(figures))


def _run_of(weights: str | None) -> Path | None:
    from mossfw.files import sha256

    files = Path("runs").glob("*/weights.safetensors") if weights and find_spec("torch") else ()
    return next((file.parent for file in files if sha256(file) == weights), None)


def _table(figures: dict[str, Any]) -> str:
    rows = [(name, value) for name, value in figures.items() if not isinstance(value, dict)]
    rows.append(("modules_p50_ms", ""))
    rows += [(f"  {name}", value) for name, value in figures["modules_p50_ms"].items()]
    return "\n".join(f"{name:<18}{value}".rstrip() for name, value in rows)
