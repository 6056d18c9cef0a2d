"""The onnxruntime back end: one call for the encoder and one for each decoder."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import onnxruntime

from mossfw.errors import ModelError
from mossfw.runtime.backend import Decoded, Request
from mossfw.runtime.vocabulary import START_ID

_FORCED = {True: np.array([True]), False: np.array([False])}


def open_session(name: str, graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The graphs are too small to gain from threads, and idle ones spin.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Export has simplified the graphs already, and lengths differ on every call.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    # Tensors in other files could lie anywhere: look for them in a folder that cannot exist.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", f"{__file__}/none"
    )
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise ModelError(f"onnxruntime cannot load {name}.onnx: {error}") from None


class OnnxBackend:
    def __init__(self, graphs: Mapping[str, bytes], limits: Mapping[str, int]) -> None:
        self._sessions = {name: open_session(name, graph) for name, graph in graphs.items()}
        self._limits = limits

    def encode(self, features: Sequence[np.ndarray]) -> list[np.ndarray]:
        run = self._sessions["encoder"].run
        return [run(["hidden"], {"features": turn})[0] for turn in features]

    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        run, limit = self._sessions[module].run, self._limits[module]
        results = []
        for memory, source, start, condition, draft, forced in requests:
            feed = {
                "memory": memory,
                "source": np.array(source, dtype=np.int64),
                "start": start,
                "condition": np.array(condition, dtype=np.int64),
                "draft": np.array([START_ID, *draft], dtype=np.int64),
                "forced": _FORCED[forced],
            }
            tokens, hidden, probabilities = run(["tokens", "hidden", "probabilities"], feed)
            if len(tokens) > limit + 1:
                tokens, hidden, probabilities = (
                    a[: limit + 1] for a in (tokens, hidden, probabilities)
                )
            if forced:
                results.append(Decoded(draft, hidden, 1.0))
            else:
                ids = tokens.tolist()[:-1]
                results.append(Decoded(ids, hidden, math.prod(probabilities.tolist())))
        return results
