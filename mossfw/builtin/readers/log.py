"""Chat logs in a CSV file or a workbook, with a row for each message."""

from collections import Counter, defaultdict
from pathlib import Path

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
from mossfw.builtin.readers.times import in_order, places_in_time
from mossfw.builtin.readers.turns import is_private, pair_messages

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
}
_USERS = {"user", "usr", "customer", "cust", "client", "visitor", "guest", "caller", "human"}
_USERS |= {"buyer", "shopper", "contact", "requester", "inbound", "incoming", "in", "u"}
_AGENTS = {"agent", "assistant", "bot", "chatbot", "operator", "support", "staff", "admin", "ai"}
_AGENTS |= {"rep", "representative", "advisor", "adviser", "seller", "clerk", "wizard", "service"}
_AGENTS |= {"shop", "store", "sales", "helpdesk", "outbound", "outgoing", "out"}
_NOTICES = {"system", "sys", "note", "event", "tool"}
_AGENTS |= {"care", "success", "experience", "relations", "team", "desk", "services", "help"}


def accepts(path: Path) -> bool:
    return Path(split_part(path)[0]).suffix.lower() in SHEET_SUFFIXES


def read(path: Path) -> Corpus:
    file, name = split_part(path)
    sheet = read_sheet(Path(file), name, sections=False)
    chats, speakers, texts = (_column(sheet, role) for role in ("conversation", "speaker", "text"))
    for at, header in enumerate(sheet.header):
        cells = [cell_text(own[at]) for _, own in sheet.lines]
        distinct = set(cells)
        # A mark has few values, and asking about each of a log's texts would be slow.
        if hiding := {c for c in distinct if len(distinct) < 100 and is_private(header, c)}:
            texts = ["" if cell in hiding else t for cell, t in zip(cells, texts, strict=True)]
    spoken: dict[str, list[int]] = defaultdict(list)
    chat = ""
    for row, text in enumerate(texts):
        # Merged cells leave the id on a conversation's first row only.
        chat = chats[row] or chat
        if text:
            spoken[chat or "1"].append(row)
    sides = _sides(sheet, speakers, spoken)
    rows = {chat: [row for row in own if speakers[row] in sides] for chat, own in spoken.items()}
    dialogs = []
    for chat, own in in_order(rows, places_in_time(sheet, rows)).items():
        if dialog := pair_messages(chat, [(sides[speakers[row]], texts[row]) for row in own]):
            dialogs.append(dialog)
    if sheet.lines and not any(turn.response for dialog in dialogs for turn in dialog.turns):
        raise DataError(
            f"{file}: no conversation has a user's message and a reply. "
            "Give the messages of one conversation the same value in a column conversation_id."
        )
    return Corpus(tuple(dialogs))


def _column(sheet: Sheet, role: str) -> list[str]:
    names = [squash(name) for name in sheet.header]
    for name in _COLUMNS[role]:
        if name in names:
            position = names.index(name)
            return [cell_text(cells[position]) for _, cells in sheet.lines]
    raise DataError(
        f"{sheet.origin} has no {role} column among {', '.join(sheet.header)}. "
        "A log has a row for each message. Name its columns conversation_id, speaker and text."
    )


def _sides(sheet: Sheet, speakers: list[str], chats: dict[str, list[int]]) -> dict[str, bool]:
    """Whether each speaker is the user. Those who only post notices are left out."""
    spoken = sorted(row for own in chats.values() for row in own)
    casts = [{speakers[row] for row in own} for own in chats.values()]
    appearances = Counter(speaker for cast in casts for speaker in cast)
    sides: dict[str, bool] = {}
    notices: list[str] = []
    unknown: list[str] = []
    for speaker in dict.fromkeys(speakers[row] for row in spoken):
        words = _words(speaker)
        if words & (_USERS | _AGENTS):
            # "Customer service" is the agent.
            sides[speaker] = not words & _AGENTS
        else:
            (notices if words & _NOTICES else unknown).append(speaker)
    # "Customer Happiness" is a department if it talks to "Customer". Among names, it may be either.
    plain = {speaker for speaker in sides if _words(speaker) <= _USERS}
    with_plain = {speaker for cast in casts if cast & plain for speaker in cast}
    for speaker in [s for s, is_user in sides.items() if is_user and s not in plain]:
        if (
            appearances[speaker] > min(1, len(casts) - 1)
            and speaker in with_plain
            and _leads_with_role(speaker)
        ):
            sides[speaker] = False
        elif len(sides) == 1 and unknown and appearances[speaker] > 1 and _leads_with_role(speaker):
            del sides[speaker]
            unknown.insert(0, speaker)
    if False not in sides.values() and not (unknown and sides):
        sides |= {name: False for name in notices if squash(name) in ("system", "sys")}
    named = set(sides.values())
    if unknown and (len(named) != 1 or "" in unknown):
        speaker = "" if "" in unknown else unknown[0]
        row = next(row for row in spoken if speakers[row] == speaker)
        raise DataError(
            f"{sheet.origin}, line {sheet.lines[row][0]}: cannot tell whether the speaker "
            f"{speaker!r} is the user or the agent. Write user or agent."
        )
    # Where one side goes by its role, those who go by their names are the other.
    return sides | dict.fromkeys(unknown, named == {False})


def _words(speaker: str) -> set[str]:
    return {word.rstrip("0123456789") for word in header_words(speaker)} - {""}


def _leads_with_role(speaker: str) -> bool:
    """Whether the role only qualifies another noun, unlike in "web visitor" or "Visitor 12"."""
    return speaker.replace(" ", "").isalpha() and header_words(speaker)[-1] not in _USERS
