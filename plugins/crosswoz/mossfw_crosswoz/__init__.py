"""CrossWOZ (Zhu et al. 2020): sights, restaurants, hotels, the metro and taxis in Beijing."""

from mossfw import Action, DomainSource, hookimpl
from mossfw_crosswoz import corpus, domain


@hookimpl
def mossfw_domains() -> list[DomainSource]:
    return [DomainSource("crosswoz", corpus.load)]


@hookimpl
def mossfw_actions() -> list[Action]:
    return [Action("find_metro", domain.find_metro), Action("order_taxi", domain.order_taxi)]
