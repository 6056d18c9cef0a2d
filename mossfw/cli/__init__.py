"""The `mossfw` command. Each command has a file, and imports what is heavy inside its function."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from mossfw import __version__
from mossfw.cli.terminal import note, say, use_utf8
from mossfw.errors import MossError

COMMANDS = (
    "init",
    "check",
    "train",
    "export",
    "chat",
    "test",
    "evaluate",
    "experiment",
    "serve",
    "plugins",
    "bench",
)
_EXTRAS = {
    "serve": ("fastapi", "filelock", "jwt", "prometheus_client", "redis", "starlette", "uvicorn"),
    "train": (
        *("jinja2", "joblib", "matplotlib", "onnx", "onnx_ir", "onnxscript", "pooch"),
        *("sacrebleu", "safetensors", "torch"),
    ),
}


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"mossfw {__version__}")
        raise typer.Exit


def _mossfw(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Train, export and run task-oriented dialog bots."""


def build(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """A command's file has a function `command`, or a Typer `app` if it has subcommands."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_mossfw)
    for name in names:
        module = import_module(f"mossfw.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def main() -> None:
    # Imports and corpora make many objects and few cycles, so collections only cost time,
    # the one at exit too.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    use_utf8()
    asked = tuple(name for name in COMMANDS if sys.argv[1:2] == [name])
    try:
        build(asked or COMMANDS)()
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        extra = next((extra for extra, needs in _EXTRAS.items() if package in needs), None)
        if extra is None:
            raise
        note(
            f"Error: this needs {package}, from the extra mossfw[{extra}]. "
            f'In the mossfw source folder, run: pip install ".[{extra}]". '
            f'From a wheel or a git URL: pip install "mossfw[{extra}] @ URL"'
        )
        sys.exit(1)
    except (MossError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(1)
