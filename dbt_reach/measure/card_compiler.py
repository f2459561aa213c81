"""Fetches each card's SQL from Metabase, at the moment when it is measured."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property

from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.measure.not_measured import NotMeasurable
from dbt_reach.measure.options import MeasureOptions
from dbt_reach.metabase.card_sql import NoCardSql, card_sql
from dbt_reach.metabase.client import Client
from dbt_reach.result.report import AffectedCard


class CardCompiler(ExitStack):
    """It signs in when it is first asked."""

    def __init__(self, snapshots: Sequence[Snapshot], options: MeasureOptions) -> None:
        super().__init__()
        self._snapshots, self._options = snapshots, options

    def sql_of(self, card: AffectedCard) -> str:
        if card.source != "metabase" or not isinstance(card.id, int):
            raise NotMeasurable("only Metabase's cards can be run")
        # One Metabase may have several addresses, so they are compared only when there is a choice to make.
        addresses = {snapshot.base_url for snapshot in self._snapshots if snapshot.source == "metabase"}
        if len(addresses) > 1 and self._snapshots[card.snapshot].base_url != self._client.base_url:
            raise NotMeasurable("it is in another Metabase")
        try:
            return card_sql(self._client, card.id)
        except NoCardSql as reason:
            raise NotMeasurable(str(reason)) from None

    @cached_property
    def _client(self) -> Client:
        if self._options.metabase is None:
            raise NotMeasurable("no Metabase was given to compile it")
        return self.enter_context(Client(*self._options.metabase, self._options.transport))
