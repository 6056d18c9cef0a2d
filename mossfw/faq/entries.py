"""Reads a table of questions and answers as a FAQ's entries."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mossfw.errors import DataError, choices
from mossfw.pipeline.declarations import TableSource
from mossfw.schema.domain import FaqSpec, Row
from mossfw.sheets.documents import as_written, decoding
from mossfw.sheets.headers import header_words
from mossfw.text.tokens import tokenize

MAX_QUESTIONS = 50_000

# Each kind of header, from the plainest to the vaguest.
_QUESTION = (
    r"(?:(?:faq|customer|user|example|sample|alternat\w+|similar|other|main) )?"
    r"(?:q|questions?|phrasings?|paraphrases?|variants?|variations?|examples?|utterances?)"
    r"(?: text)?(?: ?\d+)?",
    r"quer(?:y|ies)|sentence|prompt|instruction|title|subject|text",
)
_ANSWER = (
    r"(?:(?:faq|bot) )?(?:a|answers?|responses?|repl(?:y|ies))(?: text)?",
    r"body|content|solution",
)
_LONGEST_HEADER = 3


class Entry(NamedTuple):
    answer: str
    questions: tuple[str, ...]


def wording(text: str) -> str:
    """One string for all ways to write the same words, whatever their case and punctuation."""
    tokens = tokenize(text)
    words = [token.replace("'", "") for token in tokens if token[0].isalnum() or token in "+#"]
    return " ".join(words or tokens)


def read_entries(source: TableSource, spec: FaqSpec) -> list[Entry]:
    """The entries in the table's order. Rows that share an answer are one entry."""
    with decoding(spec.encoding), as_written():
        rows = source.read()
    if not rows:
        raise DataError("The FAQ has no rows. Add a question and its answer below the header.")
    asking, answering = _columns(list(dict.fromkeys(name for row in rows for name in row)), spec)
    entries: dict[str, dict[str, str]] = {}
    for row in rows:
        questions, answer = list(_questions(row, asking)), row.get(answering) or ""
        if not isinstance(answer, str):
            raise DataError(f"The FAQ's answer {answer!r:.80} is not one text. Write it as one.")
        if questions and not answer:
            raise DataError(
                f"The FAQ's question {questions[0]!r:.80} has no answer. Write one, repeat that "
                "of the question which it rephrases, or remove the row."
            )
        if answer and not questions:
            raise DataError(f"The FAQ's answer {answer!r:.80} has no question. Write one.")
        for question in questions:
            entries.setdefault(answer, {}).setdefault(wording(question), question)
    if not entries:
        raise DataError(f"The FAQ's columns {choices([*asking, answering])} are empty.")
    if sum(map(len, entries.values())) > MAX_QUESTIONS:
        raise DataError(f"The FAQ is over the limit of {MAX_QUESTIONS:,} questions. Split it.")
    return [Entry(answer, tuple(questions.values())) for answer, questions in entries.items()]


def _questions(row: Row, columns: Sequence[str]) -> Iterator[str]:
    """A cell holds one question on each line, or a list of them."""
    for cell in filter(None, map(row.get, columns)):
        for text in cell if isinstance(cell, list) else [cell]:
            yield from filter(None, map(str.strip, str(text).splitlines()))


def _columns(headers: list[str], spec: FaqSpec) -> tuple[list[str], str]:
    """The columns of questions, and the column of answers."""
    for stated in filter(None, (spec.question, spec.answer)):
        if stated not in headers:
            raise DataError(f"The FAQ has no column {stated!r}. It has: {choices(headers)}.")
    answering = [spec.answer] if spec.answer else _called(_ANSWER, headers)
    asking = [spec.question] if spec.question else _called(_QUESTION, headers)
    if len(headers) == 2 and all(map(_is_a_name, headers)):
        asking = asking or [name for name in headers if name not in answering][:1]
        answering = answering or [name for name in headers if name not in asking]
    if not asking or len(answering) != 1 or answering[0] in asking:
        found = ", ".join(f"{name!r:.60}" for name in headers)
        raise DataError(
            f"The FAQ's first row must name a column 'question' and one column 'answer'. It has: "
            f"{found}."
        )
    return asking, answering[0]


def _called(patterns: Sequence[str], headers: list[str]) -> list[str]:
    words = {name: " ".join(header_words(name)) for name in headers}
    found = ([name for name in headers if re.fullmatch(p, words[name])] for p in patterns)
    return next(filter(None, found), [])


def _is_a_name(header: str) -> bool:
    """Whether it is no question or answer of a file that lacks its header."""
    return len(header.split()) <= _LONGEST_HEADER and header[-1].isalnum()


def contested(entries: Sequence[Entry]) -> list[str]:
    """The questions that have several answers, and so get none."""
    seen: set[str] = set()
    found = []
    for entry in entries:
        found += [question for question in entry.questions if wording(question) in seen]
        seen.update(map(wording, entry.questions))
    return found
