"""Chat logs in a CSV file or a workbook, with a row for each message."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from mossfw import (
    SHEET_SUFFIXES,
    Corpus,
    DataError,
    Sheet,
    cell_text,
    header_words,
    read_sheet,
    split_part,
    squash,
)
from mossfw.builtin.readers.turns import pair_messages

_CHATS = ["conversation", "dialog", "dialogue", "chat", "session", "thread", "ticket", "conv"]
_CHATS += ["convo", "case", "call", "transcript", "interaction"]
# Each role's column names, the most telling first.
_COLUMNS = {
    "conversation": (
        *(chat + end for chat in _CHATS for end in ("id", "", "no", "number", "uuid", "ref")),
        "id",
    ),
    "speaker": (
        *("role", "speakerrole", "sendertype", "senderrole", "authortype", "authorrole"),
        *("speakertype", "usertype", "speaker", "sender", "from", "author", "who", "direction"),
        *("side", "party", "actor", "participant", "sentby", "source", "user", "type", "name"),
    ),
    "text": (
        *("text", "messagetext", "messagebody", "messagecontent", "utterance", "message"),
        *("content", "body", "msg", "said", "line", "comment"),
    ),
    "order": (
        *("turn", "turnid", "turnindex", "turnnumber", "seq", "sequence", "position", "timestamp"),
        *("datetime", "createdat", "sentat", "created", "sent", "ts", "date", "time"),
    ),
}
_USERS = {"user", "usr", "customer", "cust", "client", "visitor", "guest", "caller", "human"}
_USERS |= {"buyer", "shopper", "contact", "requester", "inbound", "incoming", "in", "u"}
_AGENTS = {"agent", "assistant", "bot", "chatbot", "operator", "support", "staff", "admin", "ai"}
_AGENTS |= {"rep", "representative", "advisor", "adviser", "seller", "clerk", "wizard", "service"}
_AGENTS |= {"shop", "store", "sales", "helpdesk", "outbound", "outgoing", "out"}
_NOTICES = {"system", "sys", "note", "event", "tool"}
_TIME_FORMATS = [
    f"{day} {clock}"
    for day in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y")
    for clock in ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
]


def accepts(path: Path) -> bool:
    return Path(split_part(path)[0]).suffix.lower() in SHEET_SUFFIXES


def read(path: Path) -> Corpus:
    file, name = split_part(path)
    sheet = read_sheet(Path(file), name)
    chats, speakers, texts = (_column(sheet, role) for role in ("conversation", "speaker", "text"))
    sides = _sides(sheet, speakers, texts)
    order = _order(_column(sheet, "order", required=False))
    rows: dict[str, list[int]] = {}
    chat = ""
    for row, text in enumerate(texts):
        # Merged cells leave the id on a conversation's first row only.
        chat = chats[row] or chat
        if text and speakers[row] in sides:
            rows.setdefault(chat or "1", []).append(row)
    dialogs = []
    for chat, own in rows.items():
        if order:
            # In a newest-first export, messages of the same minute are reversed too.
            backwards = order[own[0]] > order[own[-1]]
            own = sorted(own[::-1] if backwards else own, key=order.__getitem__)
        if dialog := pair_messages(chat, [(sides[speakers[row]], texts[row]) for row in own]):
            dialogs.append(dialog)
    if sheet.lines and not any(turn.response for dialog in dialogs for turn in dialog.turns):
        raise DataError(
            f"{file}: no conversation has a user's message and a reply. "
            "Give the messages of one conversation the same value in a column conversation_id."
        )
    return Corpus(tuple(dialogs))


def _column(sheet: Sheet, role: str, required: bool = True) -> list[str]:
    names = [squash(name) for name in sheet.header]
    for name in _COLUMNS[role]:
        if name in names:
            position = names.index(name)
            return [cell_text(cells[position]) for _, cells in sheet.lines]
    if required:
        raise DataError(
            f"{sheet.origin} has no {role} column among {', '.join(sheet.header)}. "
            "A log has a row for each message. Name its columns conversation_id, speaker and text."
        )
    return []


def _sides(sheet: Sheet, speakers: list[str], texts: list[str]) -> dict[str, bool]:
    """Whether each speaker is the user. Those who only post notices are left out."""
    sides: dict[str, bool] = {}
    notices: list[str] = []
    unknown: list[str] = []
    for speaker in dict.fromkeys(s for s, text in zip(speakers, texts, strict=True) if text):
        words = {word.rstrip("0123456789") for word in header_words(speaker)}
        if words & (_USERS | _AGENTS):
            # "Customer service" is the agent.
            sides[speaker] = not words & _AGENTS
        else:
            (notices if words & _NOTICES else unknown).append(speaker)
    if False not in sides.values() and not (unknown and sides):
        sides |= {name: False for name in notices if squash(name) in ("system", "sys")}
    named = set(sides.values())
    if unknown and (len(named) != 1 or "" in unknown):
        speaker = "" if "" in unknown else unknown[0]
        row = next(row for row, text in enumerate(texts) if text and speakers[row] == speaker)
        raise DataError(
            f"{sheet.origin}, line {sheet.lines[row][0]}: cannot tell whether the speaker "
            f"{speaker!r} is the user or the agent. Write user or agent."
        )
    # Where one side goes by its role, those who go by their names are the other.
    return sides | dict.fromkeys(unknown, named == {False})


def _time(text: str, form: str) -> datetime:
    return datetime.strptime(text, form)


def _order(cells: list[str]) -> list[Any]:
    """Each row's place in time, or nothing if the column does not give one for every row."""
    parsers: list[Callable[[str], Any]] = [float, lambda t: datetime.fromisoformat(t).timestamp()]
    parsers += [partial(_time, form=form) for form in _TIME_FORMATS]
    for parse in parsers:
        try:
            return [parse(cell) for cell in cells]
        except (ValueError, OverflowError):
            continue
    return []
