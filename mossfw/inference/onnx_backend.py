"""The onnxruntime back end: a call for each stage, or one for the encoder and each decoder."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import onnxruntime

from mossfw.errors import ModelError
from mossfw.inference.backend import Decoded, Request
from mossfw.inference.featurizer import Tensors
from mossfw.inference.stages import Arrays, Joined, stage_files
from mossfw.pipeline.plan import Plan

_FORCED = {True: np.array([True]), False: np.array([False])}
_DECODED = list(Decoded._fields)


def open_session(
    name: str, files: Mapping[str, bytes], optimize: bool = False
) -> onnxruntime.InferenceSession:
    """Open one of the files. Its weights may lie in the others, and nowhere else."""
    options = onnxruntime.SessionOptions()
    # The graphs are too small to gain from threads, and idle ones spin.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Export has simplified our own graphs already, and lengths differ on every call.
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    options.log_severity_level = 4
    # Tensors in files on disk could lie anywhere: look for them in a folder that cannot exist.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", f"{__file__}/none"
    )
    contents = list(files.values())
    options.add_external_initializers_from_files_in_memory(
        list(files), contents, list(map(len, contents))
    )
    try:
        return onnxruntime.InferenceSession(files[name], options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise ModelError(f"onnxruntime cannot load {name}: {error}") from None


def open_stages(plan: Plan, files: Mapping[str, bytes]) -> list[Joined]:
    return [_joined(name, files) for name in stage_files(plan)]


def _joined(name: str, files: Mapping[str, bytes]) -> Joined:
    session = open_session(name, files)
    inputs = [value.name for value in session.get_inputs()]
    outputs = [value.name for value in session.get_outputs()]

    def run(arrays: Arrays) -> None:
        results = session.run(outputs, {name: arrays[name] for name in inputs})
        arrays.update(zip(outputs, results, strict=True))

    return run


class OnnxBackend:
    """Runs each module's own graph, which it opens when first asked."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._session = cache(lambda module: open_session(f"{module}.onnx", files))

    def encode(self, turns: Sequence[Tensors]) -> list[np.ndarray]:
        run = self._session("encoder").run
        return [run(["hidden"], tensors)[0] for tensors in turns]

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        run = self._session(module).run
        feeds = (r._asdict() | {"forced": _FORCED[r.forced]} for r in requests)
        return [Decoded(*run(_DECODED, feed)) for feed in feeds]
