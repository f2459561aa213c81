"""Pastes ephemeral models into their readers' SQL, as dbt does."""

import re
from collections.abc import Mapping

from dbt_reach.core.graph import EPHEMERAL_PREFIX

_OPENING_WITH = re.compile(r"(?:\s|--[^\n]*+|/\*.*?\*/)*+with\b(?:\s+recursive\b)?\s*", re.IGNORECASE | re.DOTALL)
_WRAPPER = "--EPHEMERAL-SELECT-WRAPPER"
_BEFORE_NAME = re.compile(rf"\s+(?={EPHEMERAL_PREFIX})")
_AFTER_CTE = re.compile(r"\n\)(,?)\s+")


def with_ctes(sql: str, ctes: Mapping[str, str], is_fusion: bool) -> str:
    """`select * from __dbt__cte__a` becomes `with __dbt__cte__a as (...) select * from __dbt__cte__a`."""
    if not ctes:
        return sql
    pasted = ", ".join(f" {name} as (\n{text}\n)" for name, text in ctes.items())
    if is_fusion:
        return f"with{pasted}\n{_WRAPPER}-START\nselect * from (\n{sql}\n{_WRAPPER}-END\n)"
    if opening := _OPENING_WITH.match(sql):
        return f"{opening[0]}{pasted}, {sql[opening.end() :]}"
    body = sql.lstrip()
    return f"{sql.removesuffix(body)}with{pasted} {body}"


def without_ctes(sql: str, ctes: Mapping[str, str]) -> str | None:
    """Undoes `with_ctes`, whatever their order was. None if the SQL does not hold them so."""
    blocks = [f" {name} as (\n{text}\n)" for name, text in ctes.items()]
    for block in blocks:
        sql = sql.replace(f"{block}, ", "", 1)
    for block in blocks:
        sql = sql.replace(f"with{block} ", "", 1)
    return None if any(f"{name} as (" in sql for name in ctes) else sql


def without_cte_spacing(sql: str) -> str:
    """Versions of dbt differ in the spaces around a pasted CTE."""
    if EPHEMERAL_PREFIX not in sql:
        return sql
    return _AFTER_CTE.sub(r"\n)\1", _BEFORE_NAME.sub("", sql))
