"""MultiWOZ 2.1 (Budzianowski et al. 2018, Eric et al. 2020): a visit to Cambridge."""

from mossfw import Action, DomainSource, Field, Metric, Rule, hookimpl
from mossfw_multiwoz import corpus, domain, metrics, spelling


@hookimpl
def mossfw_domains() -> list[DomainSource]:
    return [DomainSource(domain.NAME, corpus.load, spelling.as_labels)]


@hookimpl
def mossfw_modules() -> list[Rule]:
    return [
        Rule(
            "multiwoz-topic",
            Field("topic", carried=True),
            reads=("state", "matches"),
            run=domain.topic,
            added_when=lambda other: other.name == domain.NAME,
        )
    ]


@hookimpl
def mossfw_actions() -> list[Action]:
    return [Action(spec.name, domain.book) for spec in domain.ACTIONS]


@hookimpl
def mossfw_metrics() -> list[Metric]:
    return metrics.METRICS
