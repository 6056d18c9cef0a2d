import gc
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mossfw.cli.models import Model, Tables, choose_model, table_sources
from mossfw.cli.terminal import note, say
from mossfw.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from mossfw.runtime.bot import Bot
    from mossfw.runtime.conversation import Turn


def command(
    model: Model = None,
    trace: Annotated[bool, Option("--trace", help="Show each module's output and time.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print each turn as a line of JSON.")] = False,
    tables: Tables = None,
    user: Annotated[
        str | None, Option(metavar="ID", help="Who is speaking, for records that have an owner.")
    ] = None,
) -> None:
    """Talk to a bot, at a terminal or through a pipe. /reset starts over and /quit leaves."""
    from mossfw.runtime.bot import load

    bot = load(choose_model(model), table_sources(tables))
    gc.freeze()  # What has been loaded stays, so the first reply need not wait for a look at it.
    if trace:
        bot.warm_up(trace)
    chat = bot.conversation(trace=trace, user=user)
    interactive = sys.stdin.isatty() and sys.stderr.isatty()
    for line in _typed() if interactive else _piped():
        if line.strip() in ("/quit", "/exit"):
            return
        if line.strip() == "/reset":
            chat.reset()
            note("Started a new conversation.")
            continue
        try:
            turn = chat.say(line)
        except (InputError, UnavailableError) as error:
            # One line out for each line in, so that a program on the pipe stays in step.
            say(json.dumps({"error": str(error)})) if as_json else note(f"Error: {error}")
            continue
        if trace:
            note(_trace(turn, bot))
        say(json.dumps(turn.to_dict()) if as_json else "bot> " * interactive + turn.text)


def _piped() -> Iterator[str]:
    for line in sys.stdin.buffer:
        yield line.decode("utf-8-sig", errors="replace").rstrip("\r\n")


def _typed() -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    note("Type /reset to start over, and /quit or Ctrl-D to leave.")
    session: PromptSession[str] = PromptSession("you> ", output=create_output(sys.stderr))
    while True:
        try:
            yield session.prompt()
        except (EOFError, KeyboardInterrupt):
            return


def _trace(turn: "Turn", bot: "Bot") -> str:
    outputs = {name: json.dumps(value, ensure_ascii=False) for name, value in turn.outputs.items()}
    outputs["text"] = f"replaced: {turn.refused}" if turn.refused else ""
    shown = {"encoder": ""} | {step.name: outputs[step.writes] for step in bot.plan.steps}
    rows = (
        f"  {name:<12}{took * 1e3:6.2f} ms  {shown[name]}" for name, took in turn.seconds.items()
    )
    return "\n".join(row.rstrip() for row in rows)
