"""A loaded model."""

import inspect
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from mossfw.db.packed import Indexes
from mossfw.dialog.calls import call_action, idempotency_key
from mossfw.dialog.templates import templates
from mossfw.errors import PluginError, choices
from mossfw.inference.backend import Backend
from mossfw.inference.drafts import DRAFTS, Drafts
from mossfw.inference.executor import Executor, NetworkExecutor
from mossfw.inference.featurizer import Featurizer
from mossfw.inference.stages import Joined, stage_files
from mossfw.pipeline.binding import usable_packages
from mossfw.pipeline.frame import Perform
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.plan import needed_by_model
from mossfw.runtime.conversation import Conversation
from mossfw.runtime.http_actions import HttpAction
from mossfw.runtime.indexes import prepare, read_indexes
from mossfw.runtime.live import LiveKnowledge
from mossfw.runtime.stored import Stored, read_stored, read_verified

DEMO_BUNDLE = Path(__file__).parent.parent / "builtin" / "demo" / "bundle"

Actions = Mapping[str, Callable[..., Any]]


class Bot:
    """Safe to share between threads. Each conversation belongs to one thread at a time."""

    def __init__(
        self,
        stored: Stored,
        backend: Backend | None = None,
        drafts: Drafts | None = None,
        joined: Sequence[Joined] = (),
        table: str | Mapping[str, str] | None = None,
        indexes: Indexes | None = None,
    ) -> None:
        self.stored, self.domain, self.plan = stored, stored.domain, stored.manifest.plan
        self.pipeline = Pipeline(self.plan)
        self.featurizer = Featurizer(self.plan, stored.vocabulary, stored.featurizer_files)
        self.executor = Executor(self.pipeline)
        if backend and self.plan.decoders:
            self.executor = NetworkExecutor(self.pipeline, self.featurizer, backend, drafts, joined)
        self.knowledge = LiveKnowledge(stored, table, indexes)
        self._usual_replies = drafts.replies if drafts else []
        self._actions: Actions = {}
        self._posted: dict[str, HttpAction] = {}

    def bind(self, actions: Actions) -> None:
        """Give each of the domain's actions its code: the caller's, else its URL or plugin."""
        declared = [spec.name for spec in self.domain.actions]
        if unknown := next((name for name in actions if name not in declared), None):
            raise PluginError(f"The domain has no action {unknown!r}. It has: {choices(declared)}.")
        packages = self.stored.manifest.action_packages
        if self.stored.manifest.format < 2:  # It gave the demo's code to any domain.
            packages = usable_packages(packages, self.domain, self.stored.rows)
        self._actions = {
            name: needed_by_model(package, "action", name).run
            for name, package in packages.items()
            if name not in actions
        } | dict(actions)
        posted = (spec for spec in self.domain.actions if spec.url and spec.name not in actions)
        self._posted = {spec.name: HttpAction(spec) for spec in posted}
        for spec in self.domain.actions:
            if run := self._actions.get(spec.name):
                names = [self.domain.slot[slot].column for slot in spec.slots]
                names += spec.record_columns
                signature = inspect.signature(run)
                try:
                    signature.bind(
                        **dict.fromkeys(names + ["tables"] * ("tables" in signature.parameters))
                    )
                except TypeError as error:
                    wanted = f"The action {spec.name!r} must take the keywords {', '.join(names)}"
                    raise PluginError(f"{wanted}: {error}.") from None
            elif not spec.url:
                logging.getLogger("mossfw").warning(
                    "The action %r has no code, so it will fail. Give it a url, or give the code "
                    "in a plugin or to mossfw.load(actions=...).",
                    spec.name,
                )

    def conversation(
        self,
        saved: str | Mapping[str, Any] | None = None,
        perform: Perform | None = None,
        trace: bool = False,
        user: str | None = None,
        today: date | None = None,
    ) -> Conversation:
        """A new conversation, or the one that `to_json` or `to_dict` saved.

        `perform` is called in place of `Bot.perform` when an action is due. With `trace`, modules
        run one by one, so that `Turn.seconds` has each one's own time. `user` is who is speaking,
        as the caller vouches, and `today` the day that "tomorrow" counts from. Neither is saved.
        """
        parts = (self.stored, self.executor, self.knowledge)
        return Conversation(*parts, perform or self.perform, saved, trace, user, today)

    def warm_up(self, trace: bool = False) -> None:
        """Do now what the first turns would wait for, such as opening each module's own graph."""
        self.conversation(trace=trace).preview("I want a qwertyz one for under €20")
        prepare(self.knowledge.latest, self.plan, fully=True)
        parser = templates(self.knowledge.latest)
        for tokens in map(tuple, self._usual_replies):
            parser.of_tokens(tokens)
            parser.is_fluent(tokens)

    def perform(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if name not in self._actions and name not in self._posted:
            return {"result": None, "error": f"no code is installed for the action {name}"}
        timeout = next(spec.timeout for spec in self.domain.actions if spec.name == name)
        if name in self._posted:
            post = partial(self._posted[name].post, arguments, idempotency_key(arguments))
            return call_action(post, {}, timeout)
        run = self._actions[name]
        if "tables" in inspect.signature(run).parameters:
            arguments = {"tables": self.knowledge.latest.tables, **arguments}
        return call_action(run, arguments, timeout)


def is_packaged_demo(base: Path) -> bool:
    """Whether a path stands for the demo that comes with mossfw, as `runs/demo` does at first."""
    return base.resolve() == DEMO_BUNDLE.resolve() or (base.name == "demo" and not base.exists())


def load(
    path: str | PathLike[str] | None = None,
    table: str | PathLike[str] | Mapping[str, str] | None = None,
    actions: Actions | None = None,
) -> Bot:
    """Open a bundle or a run; with no path, the packaged demo.

    `table` is a file or URL to read in place of the stored table, now and whenever it changes.
    `actions` gives the code of the domain's actions, by name.
    """
    folder = DEMO_BUNDLE if path is None else Path(path)
    indexes = read_indexes(folder)
    stored = read_stored(folder, indexes)
    manifest = stored.manifest
    source = str(table) if isinstance(table, PathLike) else table
    if not manifest.plan.decoders:
        bot = Bot(stored, table=source, indexes=indexes)
    elif manifest.kind == "run":
        from mossfw.training.run import load_backend

        bot = Bot(stored, load_backend(folder, stored), table=source)
    else:
        from mossfw.inference.onnx_backend import OnnxBackend, open_stages

        graphs = [f"{name}.onnx" for name in ("encoder", *(s.name for s in manifest.plan.decoders))]
        graphs += stage_files(manifest.plan)
        files = {name: read_verified(folder, manifest, name) for name in graphs}
        drafts = Drafts(json.loads(read_verified(folder, manifest, DRAFTS)), stored.vocabulary)
        joined = open_stages(manifest.plan, files)
        bot = Bot(stored, OnnxBackend(files), drafts, joined, source, indexes)
    bot.bind(actions or {})
    return bot
