"""Turns the chosen modules into a validated, ordered Plan."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from mossfw.errors import PlanError, choices
from mossfw.pipeline.codecs import CODECS
from mossfw.pipeline.declarations import CLOSING, INPUTS, Answer, Decoder, Encoder, Rule
from mossfw.pipeline.plan import Plan, Step
from mossfw.pipeline.registry import Declared, Registry
from mossfw.schema.dialog import CORRECTED, Dialog
from mossfw.schema.domain import Domain

PAPER_MODULES = ("nlu", "dst", "dpl", "nlg")
_RULE_WORDING = ("rule-policy", "templates")
# Keys of a turn's JSON that no module may write.
_RESERVED = frozenset(
    [
        *INPUTS,
        "encoder",
        "template",
        "requests",
        "entity",
        "entities",
        "ignored",
        "confidence",
        "handoff",
        "user",
    ]
)


def default_modules(domain: Domain, dialogs: Sequence[Dialog]) -> tuple[str, ...]:
    """The modules to use when none are named.

    The linker needs an English table, and gives way where labels can teach `nlu` and `dst`. With
    no recorded replies, `dpl` and `nlg` could only learn to imitate the rules. The labels and
    replies in a corrected dialog are the bot's own, and held-out dialogs teach nothing.
    """
    if domain.is_only_a_faq:
        return ("small-talk", "tracker", "answers", "rule-policy", "templates")
    taught = (dialog for dialog in dialogs if dialog.split in (None, "train"))
    recorded = (d for d in taught if not any(CORRECTED in turn.labels for turn in d.turns))
    turns = [turn for dialog in recorded for turn in dialog.turns]
    replies = any(turn.response for turn in turns)
    wording = PAPER_MODULES[2:] if replies else _RULE_WORDING
    has_tables = domain.tables or domain.records
    if has_tables and domain.language == "en" and not any(turn.labels for turn in turns):
        return ("linker", "tracker", "other-answers" if replies else "answers", *wording)
    return (*PAPER_MODULES[:2], *wording)


def resolve(
    modules: Sequence[str],
    domain: Domain,
    registry: Registry,
    edits: bool = True,
    dialogs: Sequence[Dialog] = (),
) -> Plan:
    """`edits` says that the state is written as changes: its readers then also get the summary."""
    if twice := next((name for name in modules if modules.count(name) > 1), None):
        raise PlanError(f"The module {twice!r} is listed twice. List each module once.")
    chosen = [registry.entry("module", name) for name in modules]
    encoders = [entry for entry in chosen if isinstance(entry.declaration, Encoder)]
    if len(encoders) > 1:
        raise PlanError(f"Choose one of the encoders {choices(e.name for e in encoders)}.")
    writers = _writers([entry for entry in chosen if entry not in encoders])
    if "state" in writers and writers.keys() <= {"user_act", "state"}:
        # A tracker alone: the rules answer for it.
        writers |= _writers([registry.entry("module", name) for name in _RULE_WORDING])
    for entry in registry.entries:
        rule = entry.declaration
        if isinstance(rule, Rule) and rule.added_when and rule.added_when(domain):
            writers.setdefault(rule.writes.name, registry.entry("module", rule.name))
    answers = _answers(domain, registry, "answer" in writers)
    for entry in answers:
        asker = registry.entry("module", "asides" if entry.declaration.aside else "other-answers")
        writers.setdefault(asker.declaration.writes.name, asker)
    try:
        if "response" not in writers:
            raise PlanError(f"No module writes the response. {_suggest(['response'], registry)}")
        steps = {field: _step(entry, writers, registry, edits) for field, entry in writers.items()}
    except PlanError as error:
        usual = ",".join(default_modules(domain, dialogs))
        raise PlanError(f"{error} A list of modules replaces the default one, {usual}.") from None
    if encoders and all(step.is_rule for step in steps.values()):
        raise PlanError(f"No decoder reads the encoder {encoders[0].name!r}. Add one, or drop it.")
    encoder = (encoders[0].package, encoders[0].name) if encoders else None
    featurized = any(entry.declaration.featurizer for entry in encoders)
    return Plan(_ordered(steps), encoder, featurized, tuple((a.package, a.name) for a in answers))


def _answers(domain: Domain, registry: Registry, chosen: bool) -> list[Declared]:
    """The domain's kinds of answer, other packages' first.

    The built-in answers about a search read the linker's acts, so they come only where a module
    that gives them was `chosen`.
    """
    kinds = [
        registry.entry("answer", entry.name)
        for entry in registry.entries
        if isinstance(kind := entry.declaration, Answer)
        and (chosen or kind.aside or entry.package != "mossfw")
        and kind.added_when(domain)
    ]
    return sorted(kinds, key=lambda entry: entry.package == "mossfw")


def _writers(entries: list[Declared]) -> dict[str, Declared]:
    writers: dict[str, Declared] = {}
    owners: dict[str, str] = {}
    for entry in entries:
        field, is_decoder = entry.declaration.writes, isinstance(entry.declaration, Decoder)
        if not re.fullmatch(r"[\w-]+", entry.name) or entry.name == "encoder":
            raise PlanError(f"{entry.name!r} cannot name a module: its graph's file is named so.")
        if not re.fullmatch(r"[\w-]+", field.name):
            raise PlanError(f"{field.name!r} cannot name a field. Use letters, digits, _ and -.")
        if field.name in _RESERVED or (field.name in CLOSING and is_decoder):
            raise PlanError(f"{entry.name!r} writes {field.name!r}, a reserved name. Rename it.")
        if isinstance(field.codec, str) and field.codec not in CODECS:
            raise PlanError(
                f"{entry.name!r} uses the unknown codec {field.codec!r}. Choose: {choices(CODECS)}."
            )
        codec = CODECS[field.codec] if isinstance(field.codec, str) else field.codec
        for name in (field.name, *codec.companions):
            if name in owners:
                raise PlanError(
                    f"Both {owners[name]!r} and {entry.name!r} write {name!r}. Keep one of them."
                )
            owners[name] = entry.name
        writers[field.name] = entry
    return writers


def _step(entry: Declared, writers: dict[str, Declared], registry: Registry, edits: bool) -> Step:
    module: Decoder | Rule = entry.declaration

    def inputs(wanted: Sequence[str], given: Sequence[str] = INPUTS) -> list[str]:
        found = []
        for spec in wanted:
            options = spec.removesuffix("?").split("|")
            present = [name for name in options if name in writers or name in given]
            if not present and not spec.endswith("?"):
                raise PlanError(
                    f"{module.name!r} needs {' or '.join(map(repr, options))}, which no chosen "
                    f"module writes. {_suggest(options, registry)}"
                )
            found += present[:1]
        return found

    field = module.writes
    codec = field.codec if isinstance(field.codec, str) else None
    head = (module.name, entry.package, field.name, codec, field.carried)
    if isinstance(module, Rule):
        return Step(*head, is_rule=True, attends=tuple(inputs(module.reads)))
    attends = inputs(module.attends) + [
        name
        for name, other in writers.items()
        if field.name in getattr(other.declaration, "attended_by", ())
    ]
    if edits and "state" in attends:
        attends.append("summary")
    if not attends:
        raise PlanError(f"{module.name!r} attends to nothing. Choose from {choices(INPUTS)}.")
    # The encoder's segments come first and in order, so that they are one slice of its output.
    order = [*INPUTS, *attends]
    return Step(
        *head,
        attends=tuple(sorted(set(attends), key=order.index)),
        starts_from=next(iter(inputs([module.starts_from], ["encoder"])), "encoder"),
        conditioned_on=tuple(inputs(module.conditioned_on, [])),
        own_network=module.network is not None,
    )


def _suggest(fields: Sequence[str], registry: Registry) -> str:
    able = [
        entry.name
        for entry in registry.entries
        if isinstance(entry.declaration, Decoder | Rule) and entry.declaration.writes.name in fields
    ]
    return f"Add one of: {choices(able)}." if able else "No installed module writes it."


def _ordered(steps: dict[str, Step]) -> tuple[Step, ...]:
    """Rules first, then by name: the order in which modules were listed changes nothing."""
    needs = {
        field: [n for n in (*step.attends, step.starts_from, *step.conditioned_on) if n in steps]
        for field, step in steps.items()
    }
    sorter = TopologicalSorter(needs)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(steps[field].name for field in error.args[1])
        raise PlanError(f"The modules form a cycle: {cycle}. Remove one of its inputs.") from None
    order: list[Step] = []
    ready: list[Step] = []
    late = {field: place for place, field in enumerate(CLOSING, 1)}
    while sorter.is_active():
        ready += [steps[field] for field in sorter.get_ready()]
        ready.sort(key=lambda step: (late.get(step.writes, 0), not step.is_rule, step.name))
        order.append(ready.pop(0))
        sorter.done(order[-1].writes)
    return tuple(order)
