"""Asks Metabase for the SQL that a card runs. Nothing is run, and the SQL is never stored."""

from typing import Any

import msgspec

from dbt_reach.metabase.client import Client, RefusedError

_COMPILE_ONLY = {"pretty": False, "middleware": {"disable-max-results?": True}}
_NEEDS_A_VALUE = ("missing required parameter", "pick a value")


class NoCardSql(Exception):
    """Its message is the reason, in our own words."""


class _Card(msgspec.Struct):
    dataset_query: dict[str, Any]


class _Compiled(msgspec.Struct):
    query: str
    params: list[Any] | None = None


def card_sql(client: Client, card_id: int) -> str:
    """The card's default view: each variable has its default, and an optional clause without one is left out."""
    card = client.find(f"card/{card_id}", _Card)
    if card is None:
        raise NoCardSql("Metabase no longer shows it to this key")
    try:
        compiled = client.post("dataset/native", card.dataset_query | _COMPILE_ONLY, _Compiled)
    except RefusedError as error:
        if error.status == 401:
            raise
        raise NoCardSql(_reason(error)) from None
    if compiled.params:
        raise NoCardSql("its SQL has values that Metabase binds only when it runs")
    return compiled.query


def _reason(error: RefusedError) -> str:
    if error.status == 403:
        return "the Metabase key may not see its SQL, which takes native query permission on the database"
    if any(words in error.detail.lower() for words in _NEEDS_A_VALUE):
        return "it has a required variable with no default"
    return "Metabase could not compile it"
