"""What the linker learns from dialogs, with no training: corrections, and values' lead words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve

from mossfw.db.knowledge import Knowledge
from mossfw.linking import tagger
from mossfw.linking.corrections import SENTENCES, WORDS, digest
from mossfw.linking.linker import linker
from mossfw.schema.dialog import CORRECTED, Act, Dialog, DialogTurn
from mossfw.schema.domain import Domain
from mossfw.schema.values import State, cell_items, normal, strings
from mossfw.text.language import Language
from mossfw.text.tokens import key, tokenize

# A word announces a column if it stood before its values this often, and this surely.
_LEAD_USES, _LEAD_SHARE = 3, 0.8


def with_corrections(dialogs: Sequence[Dialog], knowledge: Knowledge) -> Language:
    """The language with each labelled sentence's act, and each new word for a value."""
    sentences, words = (dict(knowledge.language.get(name, {})) for name in (SENTENCES, WORDS))
    for turn, act in (pair for dialog in dialogs for pair in _acts(dialog)):
        said = [word for word in tokenize(turn.user) if word[0].isalnum()]
        # What "yes" or "four" means depends on the question.
        bare = len(said) < 3 and all(word.isdigit() or tagger.is_common(word) for word in said)
        if not bare and all(_is_impersonal(item, knowledge) for item in act):
            sentences[digest(said)] = act
            words |= _new_word(turn.user, act, knowledge)
    return knowledge.language | {SENTENCES: sentences, WORDS: words}


def _acts(dialog: Dialog) -> Iterator[tuple[DialogTurn, Act]]:
    """The turns whose reading was vouched for. The rest of a corrected dialog is the bot's own."""
    old: State = {}
    is_correction = any(CORRECTED in turn.labels for turn in dialog.turns)
    for turn in dialog.turns:
        vouched = turn.labels.get(CORRECTED, ()) if is_correction else turn.labels
        new = turn.labels.get("state", old)
        if "user_act" in vouched and (is_correction or "state" not in vouched):
            yield turn, turn.labels["user_act"]
        elif "state" in vouched:
            changed = [slot for slot in old | new if normal(old.get(slot)) != normal(new.get(slot))]
            act: Act = [{"intent": "drop", "slot": slot} for slot in changed if slot in old]
            act += [{"intent": "inform", "slot": s, "value": new[s]} for s in changed if s in new]
            act += [{"intent": "request", "slot": slot} for slot in turn.labels.get("requests", ())]
            yield turn, act or [{"intent": "acknowledge"}]
        old = new


def _is_impersonal(item: dict[str, Any], knowledge: Knowledge) -> bool:
    """Whether a model may store an item: it holds no free text of a customer's."""
    slot = knowledge.domain.slot.get(item.get("slot", ""))
    if "value" not in item or (slot and slot.kind in ("number", "count", "date", "time", "flag")):
        return True
    words = (word for text in strings(item["value"]) for word in tokenize(text))
    matcher, known = linker(knowledge), knowledge.spelling
    listed = all(key(text) in known or text == "dontcare" for text in strings(item["value"]))
    return listed or all(not word.isalpha() or matcher.knows(word) for word in words)


def _new_word(text: str, act: Act, knowledge: Knowledge) -> dict[str, str]:
    """The one word that explains the one value which the sentence does not name."""
    message = linker(knowledge).message(text)
    named = {cell.text for p in message.content for m in message.matches([p]) for cell in m.cells}
    values = [
        i["value"] for i in act if isinstance(i.get("value"), str) and i["value"] not in named
    ]
    values = [
        value for value in values if key(value) in knowledge.spelling and value not in ("yes", "no")
    ]
    unlinked = [
        p for p in message.content if message.is_telling(p) and message.links[p] <= tagger.IN_PROSE
    ]
    unlinked = [place for place in unlinked if not tagger.is_common(message.words[place])]
    # In "mittens for the slopes" the second says what they are for.
    wished = [p for p in unlinked if message.wished[p] > 0.5 and not message.follows("purpose", p)]
    rare = [message.words[place] for place in wished or unlinked]
    return {digest(rare): values[0]} if len(values) == len(rare) == 1 else {}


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
