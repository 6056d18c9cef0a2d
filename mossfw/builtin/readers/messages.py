"""OpenAI-style chats: JSON Lines of `{"messages": [{"role": ..., "content": ...}]}`."""

from pathlib import Path
from typing import Any

from attrs import evolve

from mossfw import SPLITS, Corpus, DataError, choices, read_records
from mossfw.builtin.readers.turns import is_private, pair_messages

_SPOKEN = ("user", "assistant")
_ROLES = (*_SPOKEN, "system", "developer", "tool", "function")


def read(path: Path) -> Corpus:
    dialogs = []
    for number, (line, record) in enumerate(read_records(path), 1):
        where = f"{path}, line {line}"
        record = record if isinstance(record, dict) else {"messages": record}
        if not isinstance(record.get("messages"), list):
            raise DataError(f'{where}: a dialog needs a list of "messages".')
        messages = [_message(message, where) for message in record["messages"]]
        spoken = [(role == "user", text) for role, text in messages if role in _SPOKEN]
        if dialog := pair_messages(str(record.get("id", f"{path.stem}-{number}")), spoken):
            split = record.get("split")
            dialogs.append(evolve(dialog, split=split if split in SPLITS else None))
    return Corpus(tuple(dialogs))


def _message(message: Any, where: str) -> tuple[str, str]:
    if not isinstance(message, dict):
        raise DataError(f'{where}: a message must look like {{"role": "user", "content": "hi"}}.')
    role, content = str(message.get("role")).lower(), message.get("content") or ""
    if role not in _ROLES:
        raise DataError(f"{where}: unknown role {role!r}. Use one of {choices(_ROLES)}.")
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        content = " ".join(str(part.get("text") or "") for part in content)
    if role in _SPOKEN and not isinstance(content, str):
        raise DataError(f'{where}: "content" must be a string or a list of parts.')
    return role, "" if any(is_private(*field) for field in message.items()) else str(content)
