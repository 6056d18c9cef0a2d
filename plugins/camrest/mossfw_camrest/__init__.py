"""CamRest676 (Wen et al. 2016): restaurant search in Cambridge."""

from mossfw import DomainSource, Metric, Reader, hookimpl
from mossfw_camrest import corpus, published


@hookimpl
def mossfw_domains() -> list[DomainSource]:
    return [DomainSource("camrest", corpus.load)]


@hookimpl
def mossfw_readers() -> list[Reader]:
    return [Reader("camrest", corpus.accepts, corpus.read)]


@hookimpl
def mossfw_metrics() -> list[Metric]:
    return published.METRICS
