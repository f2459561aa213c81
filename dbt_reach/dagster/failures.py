"""Errors that are meant for users, as Dagster shows them."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from dbt_reach.core.errors import ReachError


@contextmanager
def explained(allow_retries: bool = True) -> Iterator[None]:
    try:
        yield
    except ReachError as error:
        raise dg.Failure(str(error), allow_retries=allow_retries) from None
