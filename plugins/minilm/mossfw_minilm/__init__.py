"""An encoder that also reads a frozen MiniLM's vector for each word of the user's message.

Each part is imported when it is called, since every mossfw command loads this file.
"""

from collections.abc import Callable, Mapping
from typing import Any

from mossfw import Domain, Encoder, hookimpl


def _files(domain: Domain) -> dict[str, bytes]:
    from mossfw_minilm.convert import model_files

    return model_files(domain.language)


def _featurizer(files: Mapping[str, bytes]) -> Callable[[list[str]], Any]:
    from mossfw_minilm.vectors import WordVectors

    return WordVectors(files)


def _network(sizes: Any, files: Mapping[str, bytes]) -> Any:
    from mossfw_minilm.layers import VectorEncoder
    from mossfw_minilm.vectors import width_of

    return VectorEncoder(sizes, width_of(files))


@hookimpl
def mossfw_modules() -> list[Encoder]:
    return [Encoder("minilm", _network, _featurizer, _files)]
