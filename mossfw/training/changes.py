"""Shows what a patch changed: what each correction taught, and which other messages it moved."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import evolve

from mossfw.data.corrections import Lesson
from mossfw.data.selfplay import Conventions, self_play
from mossfw.data.simulation.columns import enrich, has_phrases
from mossfw.db.knowledge import Knowledge, index_tables
from mossfw.inference.executor import Executor
from mossfw.pipeline.frame import Frame
from mossfw.runtime.bot import Bot
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.runtime.replay import replay
from mossfw.schema.dialog import Dialog
from mossfw.schema.values import normal
from mossfw.text.language import built_in_languages, load_language
from mossfw.training.run import Progress

_COMPARED = ["state", "requests"]
_PROBE_TURNS, _MOST_SHOWN, _MOST_CHANGES, _LONGEST = 400, 50, 10, 80
_PROBE_ROWS = 3000


def show_lessons(lessons: Sequence[Lesson], before: Bot, progress: Progress) -> None:
    """Each correction with what the bot made of it before and now, then those not learned."""
    learned = [one for one in lessons if one.learned and not (one.failure or one.replaced)]
    for lesson in learned[:_MOST_SHOWN]:
        text = lesson.turn.user[:MAX_CHARACTERS]
        before.executor.walk([was := Frame(before.knowledge.latest, text, lesson.context)])
        values = was.values | ({"response": was.reply.template} if was.reply else {})
        outcome = {name: value for name, value in lesson.wanted.items() if name != "user_act"}
        change = _differences(values, outcome) or _differences(values, lesson.wanted)
        progress(f"{_quoted(text)}: {change or 'right, by a guess'}")
        progress(f"  Learned: {'; '.join(lesson.learned)}.")
    if learned[_MOST_SHOWN:]:
        progress(f"... and {len(learned) - _MOST_SHOWN:,} more.")
    failed = [lesson for lesson in lessons if lesson.failure]
    for lesson in failed:
        named = f"{_quoted(lesson.turn.user)} ({lesson.dialog.id})"
        progress(f"Warning: not learned: {named}: {lesson.failure}.")
    replaced = [lesson for lesson in lessons if lesson.replaced]
    for lesson in replaced:
        progress(f"{_quoted(lesson.turn.user)} ({lesson.dialog.id}) gives way to a later one.")
    counts = {
        "learned": len(learned),
        "right already": len(lessons) - len(learned) - len(failed) - len(replaced),
        "replaced": len(replaced),
        "not learned": len(failed),
    }
    progress(f"Corrections: {', '.join(f'{n:,} {kind}' for kind, n in counts.items() if n)}.")


def probes(bot: Bot, held: Iterable[Dialog]) -> list[Dialog]:
    """Dialogs to compare two bots on: the run's recorded ones, then simulated ones."""
    chosen, turns = [], 0
    for dialog in held:
        if turns < _PROBE_TURNS:
            chosen.append(dialog)
            turns += len(dialog.turns)
    old = bot.knowledge.latest
    name, searches = old.domain.language, any(slot.searchable for slot in old.domain.slots)
    language = (load_language(name) if name in built_in_languages() else {}) | old.language
    if turns < _PROBE_TURNS and has_phrases(language) and old.tables and searches:
        rows = {n: t.rows[:: 1 + len(t.rows) // _PROBE_ROWS] for n, t in old.tables.items()}
        tables = index_tables(old.domain, rows, old.language)
        knowledge = Knowledge(enrich(old.domain, language), language, tables, old.features)
        played = self_play(knowledge, bot.pipeline, _PROBE_TURNS - turns, 7, Conventions.of([]))
        chosen += played if bot.plan.decoders else map(_without_replies, played)
    return chosen


def _without_replies(dialog: Dialog) -> Dialog:
    """A replay then goes on from the bot's own replies, and need not read recorded ones."""
    return evolve(dialog, turns=tuple(evolve(turn, response=None) for turn in dialog.turns))


def show_side_effects(
    dialogs: Sequence[Dialog], before: Bot, after: Executor, taught: Knowledge, progress: Progress
) -> None:
    """The messages of the dialogs that the patched bot reads otherwise, given the same context."""
    changed, total = [], 0
    replayed = replay(before.executor, before.knowledge.latest, dialogs)
    for dialog, frames in zip(dialogs, replayed, strict=True):
        texts = [turn.user[:MAX_CHARACTERS] for turn in dialog.turns]
        now = [Frame(taught, text, old.previous) for text, old in zip(texts, frames, strict=True)]
        after.walk(now)
        total += len(frames)
        for text, old, new in zip(texts, frames, now, strict=True):
            read = {name: new.values[name] for name in _COMPARED if name in new.values}
            if difference := _differences(old.values, read):
                changed.append(f"  {_quoted(text)}: {difference}")
    if total:
        progress(f"Of {total:,} other messages, {len(changed):,} are now read differently.")
    for line in changed[:_MOST_CHANGES]:
        progress(line)


def _differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    changed = (name for name in new if normal(old.get(name)) != normal(new[name]))
    return "; ".join(f"{name} {_json(old.get(name))} -> {_json(new[name])}" for name in changed)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _quoted(text: str) -> str:
    return _json(text[:_LONGEST] + "..." * (len(text) > _LONGEST))
