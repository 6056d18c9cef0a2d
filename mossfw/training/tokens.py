"""Builds the vocabulary, from the training split alone."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mossfw.data.personal import without_contacts
from mossfw.data.privacy import Privacy
from mossfw.data.targets import LabelledDialog, field_tokens
from mossfw.db.knowledge import Knowledge
from mossfw.dialog.templates import trigrams
from mossfw.inference.vocabulary import SPECIAL, Vocabulary, disguise, segment
from mossfw.pipeline.codecs import MATCH_DEGREES
from mossfw.pipeline.declarations import INPUTS
from mossfw.pipeline.frame import CAPITAL, DIGITS, NEAR, PAD, Frame, value_mark, word_mark
from mossfw.pipeline.loaded import Pipeline
from mossfw.schema.dialog import DIALOGS_PER_WORD
from mossfw.schema.values import strings
from mossfw.text.tokens import key, tokenize

_SHORTEST_LIMIT, _LONGEST_LIMIT = 16, 200
# A slot's rarer values are only ever copied, so that the model's size does not follow the table's.
_VALUES_PER_SLOT = 120


def build_vocabulary(
    real: Sequence[LabelledDialog],
    patch: Sequence[LabelledDialog],
    simulated: Sequence[LabelledDialog],
    knowledge: Knowledge,
    pipeline: Pipeline,
    base: Vocabulary | None,
    privacy: Privacy | None,
) -> Vocabulary:
    """The tokens and each decoder's outputs. The ids of `base` keep their places."""
    plan, domain = pipeline.plan, knowledge.domain
    fields = [step.writes for step in plan.decoders] + plan.encoded_rules
    written: dict[str, Counter[str]] = {name: Counter() for name in fields}
    conditions: dict[str, dict[str, None]] = {step.name: {} for step in plan.decoders}
    longest = dict.fromkeys(fields, 0)
    uncopied: Counter[str] = Counter()
    free: set[str] = set()
    replies: set[tuple[str, ...]] = set()
    markers: dict[str, None] = {}
    for dialog in (*real, *patch, *simulated):
        needed: set[str] = set()
        seen: dict[str, dict[str, None]] = {name: {} for name in fields}
        for item in dialog.turns:
            inputs = [position for _, inputs in pipeline.inputs(item.frame) for position in inputs]
            heard = {position[0] for position in inputs}
            markers |= {position[1]: None for position in inputs if _is_marker(position[1])}
            for name in fields:
                tokens = field_tokens(item, name, pipeline)
                needed.update(token for token in tokens if token not in heard)
                if name in item.targets or name in pipeline.rules:
                    seen[name] |= dict.fromkeys(tokens)
                    longest[name] = max(longest[name], len(tokens))
                    if name == "response":
                        replies.add(tuple(tokens))
                        free.update(tokens if item.vetted else ())
            for step in plan.decoders:
                for name in step.conditioned_on:
                    conditions[step.name] |= dict.fromkeys(field_tokens(item, name, pipeline))
        uncopied.update(needed)
        for name in fields:
            written[name].update(seen[name].keys())
    uses = sum(written.values(), Counter[str]())
    tokens = [*SPECIAL, NEAR, DIGITS, CAPITAL, *map(segment, (*INPUTS, *pipeline.codecs))]
    tokens += [f"<count:{degree}>" for degree in range(MATCH_DEGREES)]
    for slot in domain.slots:
        tokens += [slot.token, value_mark(slot.name), word_mark(slot.name)]
        if slot.kind != "name":
            known = knowledge.values[slot.name]
            common = sorted((v for v in known if uses[v]), key=lambda value: -uses[value])
            many = len(known) > _VALUES_PER_SLOT
            usual = [v for v in common if uses[v] >= DIALOGS_PER_WORD or not many]
            tokens += usual[:_VALUES_PER_SLOT]
    tokens += [f"<offered:{table}>" for table in knowledge.tables]
    tokens += [token for token in uses if token in free or _is_marker(token)]
    tokens += [token for held in conditions.values() for token in held]
    tokens += knowledge.common
    new = _patch_words(patch, privacy)
    tokens += [disguise(word) for word in new if word not in knowledge.common]
    tokens += markers
    old = base.tokens if base else []
    if privacy and old:
        # A token that is withheld now leaves a blank, so that the other ids keep their places.
        wanted = {*tokens, *map(disguise, _patch_words(real, privacy))}
        gone = {*privacy.withheld, *map(disguise, privacy.withheld)} - wanted
        old = [f"<withheld:{place}>" if t in gone else t for place, t in enumerate(old)]
    tokens = list(dict.fromkeys([*old, *tokens]))
    index = {token: position for position, token in enumerate(tokens)}
    outputs, limits = {}, {}
    for step in plan.decoders:
        own = [
            t for t in written[step.writes] if _may_generate(t, step.writes, uncopied[t], knowledge)
        ]
        own += conditions[step.name]
        own += [f"<count:{d}>" for d in range(MATCH_DEGREES) if "matches" in step.conditioned_on]
        ids = [index[token] for token in (*SPECIAL, *own) if token in index]
        outputs[step.name] = list(dict.fromkeys([*(base.outputs[step.name] if base else ()), *ids]))
        limit = min(_LONGEST_LIMIT, max(_SHORTEST_LIMIT, longest[step.writes] + 6))
        limits[step.name] = max(limit, base.limits[step.name] if base else 0)
    kept = {word: form for word, form in knowledge.forms.items() if word in index and word in uses}
    if privacy:  # A checksum would give a rare word away to anyone who tried a list of them.
        replies = {reply for reply in replies if all(token in index for token in reply)}
    taught = {trigram for reply in replies for trigram in trigrams(reply)}
    attested = sorted(taught) if knowledge.features.constrain else []
    return Vocabulary(tokens, list(knowledge.common), outputs, limits, kept, attested)


def _is_marker(token: str) -> bool:
    """Whether it is such as `<inform>` or `[food]`. A value has spaces around any bracket."""
    return len(token) > 2 and token[1] != " " and token[0] + token[-1] in ("<>", "[]")


def _may_generate(token: str, field: str, uncopied: int, knowledge: Knowledge) -> bool:
    """Whether a decoder may generate the token. A value that users always say is only copied.

    `uncopied` counts the dialogs in which the token was wanted and not in the input.
    """
    if field == "response" or token[0] in "<[":
        return True
    if not uncopied or not knowledge.features.constrain:
        return uncopied > 1
    owners = knowledge.lexicon.phrases.get(token, ("", ()))[1]
    is_name = bool(owners) and knowledge.domain.slot[owners[0]].kind == "name"
    return token in knowledge.spelling and not is_name


def _patch_words(patch: Sequence[LabelledDialog], privacy: Privacy | None) -> Iterator[str]:
    """The words that users say in a patch, since one labelled turn should teach a word."""
    for dialog, items in patch:
        masked = privacy.masked(dialog) if privacy else dialog
        for item, turn in zip(items, masked.turns, strict=True):
            words = filter(str.isalpha, tokenize(without_contacts(turn.user)))
            for word in words if turn.labels else ():
                if not (privacy and word in privacy.withheld) or (
                    _means_a_value(word, item.frame) and not privacy.is_name(word)
                ):
                    yield word


def _means_a_value(word: str, frame: Frame) -> bool:
    """Whether the state gains a known value that only this word, the turn's one new one, explains.

    Labelling "I want souvlaki" as Greek is then the owner's word that "souvlaki" is a synonym.
    """
    knowledge = frame.knowledge
    unmarked = {
        token for token, _, mark, _ in frame.input_tokens if mark == PAD and token.isalpha()
    }
    gained = {
        key(text)
        for slot, value in frame.state.items()
        if value != frame.previous_state.get(slot)
        for text in strings(value)
    }
    unexplained = gained - {mention.value for mention in frame.mentions}
    is_alone = {token for token in unmarked if token not in knowledge.common} == {word}
    return is_alone and any(value in knowledge.spelling for value in unexplained)
