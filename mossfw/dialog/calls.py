"""Calls an action's code, and words its outcome."""

import json
import logging
import threading
from collections.abc import Callable
from secrets import token_hex
from typing import Any

from mossfw.dialog.compose import listing, phrase, put
from mossfw.dialog.filling import show
from mossfw.pipeline.frame import Frame
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Slot

TIMED_OUT, UNCONFIRMED = "timed out", "no clear answer"
IN_DOUBT = {TIMED_OUT: "uncertain", UNCONFIRMED: "unconfirmed"}
"""The errors after which the action may have been done, and the intent that tells each."""


class Arguments(dict[str, Any]):
    """An action's arguments, which carry their key through any `Perform` that passes them on."""

    key = ""


def idempotency_key(arguments: dict[str, Any]) -> str:
    """The same for each sending of one confirmed request, and for no other."""
    return getattr(arguments, "key", "") or token_hex(16)


def report_of(outcome: dict[str, Any], frame: Frame) -> tuple[Act, dict[str, str]]:
    """The act that tells an outcome, and the texts of its placeholders."""
    if (error := outcome["error"]) is not None:
        return [{"intent": IN_DOUBT.get(error, "failed")}], {"<error>": error}
    result, knowledge = outcome["result"], frame.knowledge
    if result is None or result == {}:
        return [{"intent": "done"}], {}
    plain = Slot("result", "text")
    items = result.items() if isinstance(result, dict) else [("", result)]
    parts = []
    for name, part in items:
        nested = isinstance(part, dict)
        text = json.dumps(part, ensure_ascii=False) if nested else show(part, plain, knowledge)
        label = name.replace("_", " ")
        parts.append(put(phrase(knowledge, "pair"), label=label, value=text) if name else text)
    told = listing(knowledge, parts, "comma")
    return [{"intent": "done"}, {"intent": "result"}], {"<result>": told}


def as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def skip_action(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """A `Perform` that runs nothing and reports success."""
    return {"result": None, "error": None}


def call_action(
    run: Callable[..., Any], arguments: dict[str, Any], timeout: float
) -> dict[str, Any]:
    """Run an action's code. Whatever it raises, or however long it hangs, the turn goes on."""
    outcomes: list[dict[str, Any]] = []

    def work() -> None:
        try:
            outcomes.append({"result": as_json(run(**arguments)), "error": None})
        except BaseException as error:
            # A plain ValueError is how an action refuses, in words meant for the user.
            # Any other error's message may hold a host name or a password.
            reason = str(error) if type(error) is ValueError else ""
            if not reason:
                logging.getLogger("mossfw").error("An action failed: %r", error)
            outcomes.append({"result": None, "error": reason or type(error).__name__})

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(timeout)
    return outcomes[0] if outcomes else {"result": None, "error": TIMED_OUT}
