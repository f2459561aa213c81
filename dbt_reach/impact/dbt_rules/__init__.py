"""What dbt does when it builds a node, beyond running its SQL."""

from collections.abc import Callable

from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling

__all__ = ["Rebuild", "Ruling", "rule_on"]

RULES: tuple[Callable[[Rebuild, Ruling], None], ...] = ()


def rule_on(rebuild: Rebuild) -> Ruling:
    ruling = Ruling()
    for rule in RULES:
        rule(rebuild, ruling)
    return ruling
