from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from mossfw.cli.terminal import note, say
from mossfw.errors import ModelError

app = Typer(help="Turn a run into a bundle.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def onnx(
    run: Annotated[Path | None, Argument(help="Default: the newest run in runs/.")] = None,
    out: Annotated[Path | None, Option(help="The bundle's folder. Default: exports/RUN.")] = None,
) -> None:
    """Write ONNX graphs, if they agree with PyTorch on replayed dialogs."""
    from mossfw.runtime.stored import newest, read_stored

    if run is None:
        if (run := newest(Path("runs"))) is None:
            raise ModelError("There is no run in runs/. Name one, or run mossfw train first.")
        note(f"Exporting {run}, the newest run.")
    from mossfw.export.bundle import export_bundle

    out = out or Path("exports") / run.resolve().name
    parity = export_bundle(run, out)
    stored = read_stored(run)
    recorded = any(stored.manifest.data["dialogs"][group] for group in ("real", "patch"))
    if stored.manifest.format < 2 and recorded and not stored.domain.public:
        note(
            f"Warning: {run} is from a mossfw that could learn customers' names from dialogs. "
            "Train it again before you ship it."
        )
    if not parity:
        say(f"Wrote {out}. It has no trained network, so there was nothing to convert.")
        return
    say(
        f"Wrote {out}. On {parity['turns']} turns onnxruntime and PyTorch differ by at most "
        f"{parity['largest_gap']:.1e} (tolerance {parity['tolerance']}), "
        f"with {parity['ties']} ties."
    )
