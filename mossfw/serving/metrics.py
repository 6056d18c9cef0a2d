"""Prometheus metrics. With several workers, any of them answers for all."""

import asyncio
import os
from functools import cache
from typing import Any

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_SECONDS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 0.01, 0.1, 1.0, 10.0)
_OBSERVE_EVERY = 0.05

_requests = Counter("mossfw_requests", "HTTP requests, by status.", ["status"])
_modules = Histogram(
    "mossfw_module_seconds", "A turn's time in a stage or rule.", ["module"], buckets=_SECONDS
)
_confidence = Histogram(
    "mossfw_confidence", "Each turn's confidence.", buckets=(0.25, 0.5, 0.75, 0.9, 0.99)
)
_turns = Counter("mossfw_turns", "Turns answered and stored.")
_handoffs = Counter("mossfw_handoffs", "Turns that asked for a person.")
_actions = Counter("mossfw_actions", "Actions, by how they ended.", ["action", "outcome"])

# `labels` costs more than the count itself.
_by_status, _by_module = cache(_requests.labels), cache(_modules.labels)
_unobserved: list[tuple[float, dict[str, float]]] = []


def count_request(status: int) -> None:
    _by_status(status).inc()


def count_turn(turn: dict[str, Any], seconds: dict[str, float]) -> None:
    _turns.inc()
    if not _unobserved:
        asyncio.get_running_loop().call_later(_OBSERVE_EVERY, _observe)
    _unobserved.append((turn["confidence"], seconds))
    if turn["handoff"]:
        _handoffs.inc()
    if action := turn["action"]:
        _actions.labels(action["name"], "error" if action["error"] else "ok").inc()


def _observe() -> None:
    """Fill the histograms from many turns at once, which is quicker than after each."""
    for confidence, seconds in _unobserved:
        _confidence.observe(confidence)
        for module, took in seconds.items():
            _by_module(module).observe(took)
    _unobserved.clear()


def exposition() -> bytes:
    _observe()
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    return generate_latest(registry)
