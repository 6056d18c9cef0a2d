"""What the linker learns from dialogs, with no training: corrections, and values' lead words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import evolve

from mossfw.data.corrections import Teacher
from mossfw.db.knowledge import Knowledge
from mossfw.inference.executor import Executor
from mossfw.linking import tagger
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import resolve
from mossfw.schema.dialog import Dialog, DialogTurn
from mossfw.schema.domain import Domain
from mossfw.schema.values import cell_items
from mossfw.text.language import Language
from mossfw.text.tokens import key, tokenize

# A word announces a column if it stood before its values this often, and this surely.
_LEAD_USES, _LEAD_SHARE = 3, 0.8


def with_corrections(dialogs: Sequence[Dialog], knowledge: Knowledge) -> Language:
    """The language with a correction for each labelled turn that the linker misreads."""
    if not dialogs:
        return knowledge.language
    plan = resolve(("linker", "tracker", "rule-policy", "templates"), knowledge.domain, installed())
    teacher = Teacher(Executor(Pipeline(plan)), knowledge, dialogs)
    teacher.teach(keeps_old=True)
    return teacher.knowledge.language


def with_lead_words(dialogs: Sequence[Dialog], knowledge: Knowledge) -> Domain:
    """The domain with the words that tell two columns of like values apart, as "from" does.

    The row that the agent names in reply shows which column the customer's value was meant for.
    """
    uses: Counter[tuple[str, str]] = Counter()
    for turn in (turn for dialog in dialogs for turn in dialog.turns if turn.response):
        uses.update(_leads(turn, knowledge))
    totals: Counter[str] = Counter()
    for (word, _), count in uses.items():
        totals[word] += count
    sure = [pair for pair, n in uses.items() if n >= max(_LEAD_USES, _LEAD_SHARE * totals[pair[0]])]
    slots = (
        evolve(
            slot,
            phrasings=(
                *slot.phrasings,
                *(
                    f"{w} {{value}}"
                    for w, name in sure
                    if name == slot.name and f"{w} {{value}}" not in slot.phrasings
                ),
            ),
        )
        for slot in knowledge.domain.slots
    )
    return evolve(knowledge.domain, slots=tuple(slots))


def _leads(turn: DialogTurn, knowledge: Knowledge) -> Iterator[tuple[str, str]]:
    words, replied, slots = (
        tokenize(turn.user),
        tokenize(turn.response or ""),
        knowledge.domain.slot,
    )
    shared = [
        m for m in knowledge.lexicon.find(words, words) if m.value and m.slots[1:] and m.start
    ]
    for name in knowledge.lexicon.find(replied, replied) if shared else ():
        slot = slots[name.slots[0]]
        if not (name.value and slot.kind == "name" and slot.table):
            continue
        for row in knowledge.tables[slot.table].filter({slot.name: name.value}).limit(1):
            for start, _, value, names, _ in shared:
                held = [
                    n
                    for n in names
                    if value in map(key, map(str, cell_items(row.get(slots[n].column))))
                ]
                if (
                    len(held) == 1
                    and tagger.is_common(words[start - 1])
                    and words[start - 1].isalpha()
                ):
                    yield words[start - 1], held[0]
