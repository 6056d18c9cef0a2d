"""A conversation as JSON. It holds no ids of one model, so a retrained model can go on with it."""

import json
from collections.abc import Mapping
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.db.table import Table
from mossfw.errors import InputError
from mossfw.pipeline.frame import Context, Frame, plain
from mossfw.pipeline.loaded import Pipeline
from mossfw.text.tokens import tokenize

FORMAT = 2


def save_context(context: Context, pipeline: Pipeline) -> dict[str, Any]:
    values = context.values
    return {
        "format": FORMAT,
        "values": {name: values[name] for name in pipeline.carried if name in values},
        "reply": context.reply,
        "text": context.text,
        "memory": context.memory,
    }


def restore_context(
    saved: str | Mapping[str, Any], pipeline: Pipeline, knowledge: Knowledge
) -> Context:
    """Fields and slots that this model does not have are left out."""
    try:
        record = json.loads(saved) if isinstance(saved, str) else saved
        if record["format"] > FORMAT:
            raise InputError(
                f"The conversation has format {record['format']}, and this mossfw reads up to "
                f"{FORMAT}. Upgrade mossfw."
            )
        slots = knowledge.domain.slot
        values = {
            name: value for name, value in record["values"].items() if name in pipeline.carried
        }
        if "state" in values:
            values["state"] = {s: value for s, value in values["state"].items() if s in slots}
        reply = [(token, word, first, second) for token, word, first, second in record["reply"]]
        if not reply and pipeline.plan.decoders:  # A bot without decoders saves only the text.
            reply = plain(tokenize(str(record["text"])))
        memory, tables = dict(record["memory"]), knowledge.tables
        if "focus" in memory:
            held = ((name, f) for name, f in memory["focus"].items() if name in tables)
            keyed = {name: f if "key" in f else _by_key(f, tables[name]) for name, f in held}
            memory["focus"] = {name: focus for name, focus in keyed.items() if focus}
        context = Context(values, reply, str(record["text"]), memory)
        frame = Frame(knowledge, "", context)
        for name, value in values.items():
            if value is not None and not pipeline.codecs[name].accepts(value, frame):
                raise ValueError(f"its {name} is malformed")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"That is not a saved conversation: {problem}.") from None
    return context


def _by_key(focus: dict[str, Any], table: Table) -> dict[str, Any] | None:
    """Format 1 held the positions of rows, and the name of the one in focus."""
    position, name, size = focus["position"], focus["name"], len(table.rows)
    if not (0 <= position < size and (not name or table.name_of(position) == name)):
        position = table.position_of(f"{name}#")
    if position is None:
        return None
    offered = [table.key_of(at) for at in focus["offered"] if 0 <= at < size]
    return table.bookmark(table.key_of(position)) | {"pinned": focus["pinned"], "offered": offered}
