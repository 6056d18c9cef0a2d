"""The paper's metrics and the strict ones. `docs/evaluation.md` defines each."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from mossfw import (
    DONTCARE,
    Metric,
    Replay,
    ReplayedTurn,
    act_items,
    bleu_counts,
    bleu_score,
    f1_counts,
    f1_score,
    field_is_right,
    grounded,
    hookimpl,
    state_is_right,
    template_tokens,
)

Counts = Sequence[float] | None


def _accuracy(field: str, is_right: Callable[[ReplayedTurn], bool], replay: Replay) -> Counts:
    marks = [is_right(turn) for turn in replay.turns if field in turn.gold]
    return (sum(marks), len(marks)) if marks and field in replay.fields else None


def _field_accuracy(field: str) -> Callable[[Replay], Counts]:
    return partial(_accuracy, field, lambda turn: field_is_right(field, turn))


def _dst_accuracy(replay: Replay) -> Counts:
    turns = [turn for turn in replay.turns if "state" in turn.gold or "requests" in turn.gold]
    marks = [field_is_right("state", turn) for turn in turns]
    return (sum(marks), len(marks)) if marks and "state" in replay.fields else None


def _act_f1(field: str, replay: Replay) -> Counts:
    turns = [turn for turn in replay.turns if field in turn.gold and field in replay.fields]
    counts = [f1_counts(act_items(t.predicted[field]), act_items(t.gold[field])) for t in turns]
    return [sum(column) for column in zip(*counts, strict=True)] or None


def _placeholders(tokens: Sequence[str], replay: Replay) -> set[str]:
    slots = replay.knowledge.domain.slot_by_token
    return {token for token in tokens if token in slots and slots[token].kind != "name"}


def _pairs(replay: Replay) -> list[tuple[Sequence[str], Sequence[str]]]:
    return [
        (template_tokens(turn.predicted["template"], replay.knowledge), turn.gold["response"])
        for turn in replay.turns
        if "response" in turn.gold
    ]


def _bleu(replay: Replay) -> Counts:
    texts = [[" ".join(tokens) for tokens in side] for side in zip(*_pairs(replay), strict=True)]
    return bleu_counts(*texts) if texts else None


def _success_f1(replay: Replay) -> Counts:
    if not replay.knowledge.tables or not (pairs := _pairs(replay)):
        return None
    sides = ([token for pair in pairs for token in pair[side]] for side in (0, 1))
    return f1_counts(*(_placeholders(tokens, replay) for tokens in sides))


def _match(replay: Replay) -> Counts:
    """The search that the dialog ends on is the user's."""
    last = replay.turns[-1]
    wanted = any(value != DONTCARE for value in last.gold.get("state", {}).values())
    if not wanted or not replay.knowledge.tables or "state" not in replay.fields:
        return None
    return (state_is_right(last, dontcare=False), 1)


def _grounded_success(replay: Replay) -> Counts:
    turns = [turn for turn in replay.turns if "requests" in turn.gold]
    if not turns or not replay.knowledge.tables:
        return None
    return (all(grounded(turn, replay.knowledge) for turn in turns), 1)


def _success_accuracy(replay: Replay) -> Counts:
    pattern = replay.knowledge.domain.solution

    def solutions(act: Sequence[dict[str, Any]]) -> set[str]:
        return {item["intent"] for item in act if fnmatchcase(item["intent"], pattern)}

    solved = [turn for turn in replay.turns if solutions(turn.gold.get("system_act", ()))]
    if not solved or "system_act" not in replay.fields:
        return None
    return (
        solutions(solved[-1].gold["system_act"]) == solutions(solved[-1].predicted["system_act"]),
        1,
    )


@hookimpl
def mossfw_metrics() -> list[Metric]:
    loosely = partial(state_is_right, dontcare=False)
    return [
        Metric("joint_goal_accuracy", partial(_accuracy, "state", state_is_right)),
        Metric("joint_goal_accuracy_ignoring_dontcare", partial(_accuracy, "state", loosely)),
        Metric("grounded_success", _grounded_success),
        Metric("match", _match),
        Metric("success_f1", _success_f1, f1_score),
        Metric("bleu", _bleu, bleu_score),
        Metric("nlu_accuracy", _field_accuracy("user_act")),
        Metric("dst_accuracy", _dst_accuracy),
        Metric("dpl_accuracy", _field_accuracy("system_act")),
        Metric("user_act_f1", partial(_act_f1, "user_act"), f1_score),
        Metric("system_act_f1", partial(_act_f1, "system_act"), f1_score),
        Metric("success_accuracy", _success_accuracy),
    ]
