"""Errors that are meant for users, as Dagster shows them."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from dbt_reach.core.errors import ReachError

NO_RUN_RETRY = {"dagster/retry_on_asset_or_op_failure": "false"}
"""Tags for a job whose failed step is an answer, such as a block. A run that crashes is still retried."""


@contextmanager
def explained(allow_retries: bool = True) -> Iterator[None]:
    try:
        yield
    except ReachError as error:
        raise dg.Failure(str(error), allow_retries=allow_retries) from None
