"""Conformance checks for plugins. The built-ins pass the same ones.

A check returns nothing, or raises `ConformanceError` with the promise that was broken. They need
no test framework. Only `train_briefly`, and `check_module` on a network, import torch.
"""

from mossfw.testing.answers import check_answer
from mossfw.testing.data import check_action, check_database, check_domain, check_reader
from mossfw.testing.metrics import check_metric
from mossfw.testing.modules import check_module
from mossfw.testing.packages import chat_without, check_package, train_briefly
from mossfw.testing.promises import ConformanceError
from mossfw.testing.samples import sample_replays

__all__ = [
    "ConformanceError",
    "chat_without",
    "check_action",
    "check_answer",
    "check_database",
    "check_domain",
    "check_metric",
    "check_module",
    "check_package",
    "check_reader",
    "sample_replays",
    "train_briefly",
]
