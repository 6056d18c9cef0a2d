"""A keyword tracker with the rule policy's fixed replies: what needs no network at all."""

from collections.abc import Sequence

import mossfw
from mossfw.data.derive import asked_for, user_act
from mossfw.data.logs import asked_by, keyword_state
from mossfw.data.simulation.columns import enrich
from mossfw.db.knowledge import FeatureSettings, index_tables
from mossfw.evaluation.scores import score
from mossfw.inference.executor import Executor
from mossfw.pipeline.frame import Context
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import PAPER_MODULES, resolve
from mossfw.runtime.replay import after_recorded
from mossfw.text.language import load_language


def keyword_scores(corpus: mossfw.Corpus, split: str) -> dict[str, float]:
    """It has the model's value matcher and synonyms, and is scored under `published`."""
    assert corpus.domain is not None
    language = load_language(corpus.domain.language)
    domain = enrich(corpus.domain, language)
    knowledge = mossfw.Knowledge(
        domain, language, index_tables(domain, corpus.tables), FeatureSettings()
    )
    rules = Executor(Pipeline(resolve(PAPER_MODULES, domain, installed())))
    replays = [_replay(d, knowledge, rules) for d in corpus.dialogs if d.split == split]
    return {name: result.value for name, result in score(replays, domain.name).items()}


def _replay(dialog: mossfw.Dialog, knowledge: mossfw.Knowledge, rules: Executor) -> mossfw.Replay:
    context, turns = Context(), []
    asked: Sequence[mossfw.Slot] = ()
    for turn in dialog.turns:
        frame = mossfw.Frame(knowledge, turn.user, context)
        frame.values["state"] = keyword_state(frame, frame.previous_state, asked)
        frame.values["requests"] = asked_for(frame)
        frame.values["user_act"] = user_act(frame)
        rules.walk([frame])
        predicted = frame.outcome().values
        turns.append(mossfw.ReplayedTurn(turn.user, turn.response, predicted, turn.labels))
        context = after_recorded(frame, turn.response or "")[0]
        asked = asked_by(turn.response or "", frame)
    return mossfw.Replay(dialog.id, turns, knowledge, frozenset({"state"}))
