"""Whether the user may reach a record, and what to ask or say if not.

`memory["record"]` holds what the user gave, and never a verdict: each turn that needs the record
judges it anew. So a saved conversation grants nothing that its user could not get by typing.
"""

import json
from copy import copy
from hmac import compare_digest
from typing import Any, NamedTuple
from zlib import crc32

from mossfw.db.records import Records, as_text
from mossfw.dialog.compose import compose
from mossfw.dialog.credentials import credentials
from mossfw.pipeline.frame import Frame, Proposal
from mossfw.schema.domain import RecordSpec, Row
from mossfw.sheets.headers import listed
from mossfw.text.tokens import join

KIND = "record"
"""The name of the kind of answer."""
MOST_WRONG = 3
"""Wrong second factors in one conversation."""

Claim = dict[str, Any]
"""The `table`, the `key` as typed, the digest of the `factor`, how many were `wrong`, what the bot
`awaits`, the kinds of question that the user `asks`, and the `topic` at the time."""


class Reached(NamedTuple):
    rows: list[Row]
    """Empty unless the record is granted."""
    proposal: Proposal
    """What to say if it is not. In either case it has the record's fillers and the memory."""


def claim_of(frame: Frame, table: str | None = None) -> Claim:
    """What the user has given so far, for that table or for any."""
    claim = frame.memory.get("record")
    if not isinstance(claim, dict):
        return {}
    is_own = claim.get("table") == table if table else claim.get("table") in frame.knowledge.records
    return claim if is_own else {"wrong": claim.get("wrong", 0)}


def _topic(frame: Frame) -> int:
    """A checksum of the search as the last turn left it."""
    slots, state = frame.knowledge.domain.slot, frame.previous_state
    search = {name: value for name, value in state.items() if name in slots and slots[name].table}
    rows = [focus.get("key") for focus in frame.previous.memory.get("focus", {}).values()]
    return crc32(json.dumps([search, rows], sort_keys=True).encode())


def is_in_view(frame: Frame) -> bool:
    """Whether a record has been spoken of, and no search or booking since."""
    said = frame.previous.values.get("system_act") or ()
    of_record = any(item["intent"].startswith(KIND) for item in said)
    moved_on = any("slot" in item for item in said) or claim_of(frame).get("topic") != _topic(frame)
    return "table" in claim_of(frame) and (of_record or not moved_on)


def saying(intent: str, spec: RecordSpec, claim: Claim, frame: Frame, header: str = "") -> Proposal:
    """A fixed reply about the claimed record, whose `<label>` is that of the given column."""
    fillers = {
        "<record>": f"{spec.noun} {claim.get('key', '')}".strip(),
        "<noun>": spec.noun,
        "<label>": spec.column(header or spec.key).label,
    }
    kept = {name: part for name, part in claim.items() if part}
    memory = {"record": kept | {"table": spec.name, "topic": _topic(frame)}}
    return Proposal([{"intent": intent}], fillers, memory=memory)


def with_open_question(kind: str, aside: Proposal, frame: Frame) -> Proposal:
    """Another kind of aside's reply, and then the question for a key or a factor that it broke
    into. It is repeated once. An action repeats its own."""
    claim, said = claim_of(frame), frame.previous.values.get("system_act") or ()
    just_asked = bool(said) and all(item["intent"].startswith(KIND) for item in said)
    if (
        kind == KIND
        or "task" in frame.memory
        or not (just_asked and claim.get("awaits") and aside.act)
    ):
        return aside
    spec = frame.knowledge.records[claim["table"]].spec
    if claim["awaits"] == "key":
        asking = saying("record_key", spec, claim, frame)
    else:
        asking = saying("record_verify", spec, claim, frame, spec.verify)
    act, fillers = [*(aside.act or ()), *(asking.act or ())], {**asking.fillers, **aside.fillers}
    own = copy(frame)
    own.proposal = aside._replace(fillers=fillers)
    template = join([aside.template or compose(act[:-1], own), compose(act[-1:], own)])
    return own.proposal._replace(act=act, template=template)


def reach(records: Records, claim: Claim, frame: Frame) -> Reached:
    """Until the second factor is given, the table is not read: no reply tells that a key exists."""
    spec = records.spec

    def refusal(intent: str, header: str = "", **changes: Any) -> Reached:
        proposal = saying(intent, spec, claim, frame, header)
        memory = saying(intent, spec, claim | changes, frame).memory
        return Reached([], proposal._replace(memory=memory))

    if spec.owner and frame.user is None:
        return refusal("record_sign_in", awaits=None)
    if not (key := str(claim.get("key") or "")):
        return refusal("record_key", awaits="key")
    wrong, factor = claim.get("wrong", 0), str(claim.get("factor") or "")
    if spec.verify and wrong >= MOST_WRONG and not claim.get("held"):
        return refusal("record_locked", key=None, factor=None, awaits=None)
    if spec.verify and not factor:
        return refusal("record_verify", spec.verify, awaits="factor")
    rows = records.find(key)
    if spec.owner:
        rows = _agreeing(rows, [_secret(row[spec.owner]) for row in rows], str(frame.user))
    if spec.verify:
        digest = credentials(frame.knowledge, spec.name).digest
        rows = _agreeing(rows, [digest(_secret(row[spec.verify])) for row in rows], factor)
        verdict = records.attempts.judge(records.shapes.identity(key), factor, bool(rows))
        if verdict is None:
            return refusal("record_locked", key=None, factor=None, awaits=None, held=None)
        if not verdict:
            changes = {"factor": None, "held": None, "wrong": wrong + 1, "awaits": "either"}
            return refusal("record_mismatch", spec.verify, **changes)
    if not rows:
        return refusal("record_unowned" if spec.owner else "record_missing", key=None, awaits="key")
    granted = claim | {"key": as_text(rows[0][spec.key]), "awaits": None, "held": True}
    return Reached(rows, saying("record_found", spec, granted, frame))


def _secret(cell: Any) -> str:
    """A cell's text, unless it is what people write for none, which anyone could guess."""
    text = as_text(cell)
    return "" if text.lower() in listed("missing", "no_number") or not text.strip("0- ") else text


def _agreeing(rows: list[Row], cells: list[str], given: str) -> list[Row]:
    """The rows whose cell is what was given. An order's further lines may leave theirs empty."""
    fits = [
        compare_digest(cell.encode(errors="replace"), given.encode(errors="replace"))
        for cell in cells
    ]
    if any(fits) and all(fit or not cell for fit, cell in zip(fits, cells, strict=True)):
        return rows
    return [row for row, fit in zip(rows, fits, strict=True) if fit]
