"""Labelled turns to try a plugin on, made by self-play and so needing no model or corpus."""

from collections.abc import Sequence

from mossfw.data.derive import Labelled, label_dialog
from mossfw.data.selfplay import Conventions, self_play
from mossfw.data.simulation.columns import enrich, has_phrases
from mossfw.db.knowledge import FeatureSettings, Knowledge, index_tables
from mossfw.dialog.templates import templates
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.registry import from_package
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.pipeline.resolver import PAPER_MODULES, resolve
from mossfw.runtime.conversation import BLANK_TURN
from mossfw.schema.dialog import Corpus
from mossfw.text.language import load_language

_PLAYED_TURNS, _RECORDED_DIALOGS = 120, 20


def demo_corpus() -> Corpus:
    return from_package("mossfw").get("domain", "demo").load(None)


def sample_dialogs(corpus: Corpus) -> list[list[Labelled]]:
    """The corpus's first dialogs, or played ones if it has none, with every derivable label."""
    assert corpus.domain is not None
    language = load_language(corpus.domain.language)
    domain = enrich(corpus.domain, language)
    knowledge = Knowledge(domain, language, index_tables(domain, corpus.tables), FeatureSettings())
    pipeline = Pipeline(resolve(PAPER_MODULES, domain, from_package("mossfw")))
    dialogs = list(corpus.dialogs[:_RECORDED_DIALOGS])
    if not dialogs and has_phrases(language) and (domain.tables or domain.actions):
        dialogs = self_play(knowledge, pipeline, _PLAYED_TURNS, 0, Conventions())
    return [label_dialog(dialog, knowledge, pipeline) for dialog in dialogs if dialog.turns]


def sample_replays(corpus: Corpus | None = None) -> list[Replay]:
    """Dialogs as a faultless bot would replay them, for testing metrics. Default: the demo's."""
    dialogs = sample_dialogs(corpus or demo_corpus())
    return [_replay(f"sample-{number}", dialog) for number, dialog in enumerate(dialogs)]


def _replay(name: str, dialog: Sequence[Labelled]) -> Replay:
    knowledge, turns = dialog[0].frame.knowledge, []
    for item in dialog:
        gold, found = item.frame.values, item.frame.found
        predicted = {key: gold.get(key, blank) for key, blank in BLANK_TURN.items()} | {
            "text": item.turn.response or "",
            "template": templates(knowledge).of_tokens(tuple(gold.get("response", ()))).text,
            "entity": found.row if found else None,
            "confidence": 1.0,
        }
        labelled = frozenset(item.turn.labels)
        turns.append(ReplayedTurn(item.turn.user, item.turn.response, predicted, gold, labelled))
    fields = frozenset(["user_act", "state", "matches", "system_act", "response"])
    return Replay(name, turns, knowledge, fields)
