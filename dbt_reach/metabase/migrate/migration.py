"""A migration from start to end: find the tables, wait for Metabase to see the new names, plan, and write."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import httpx

from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.core.phrases import some
from dbt_reach.dbt.project import Project
from dbt_reach.metabase import replies
from dbt_reach.metabase.client import Client
from dbt_reach.metabase.connections import connection_of, written_name
from dbt_reach.metabase.extract import connected
from dbt_reach.metabase.extract_settings import Credentials, Settings
from dbt_reach.metabase.instance import Instance, read_database, release_of
from dbt_reach.metabase.migrate.changes import TableChange, find_table
from dbt_reach.metabase.migrate.fields import Fields, remember
from dbt_reach.metabase.migrate.journal import Journal
from dbt_reach.metabase.migrate.plan import Plan, Subject
from dbt_reach.metabase.migrate.planner import Planner
from dbt_reach.metabase.migrate.site import Site
from dbt_reach.metabase.migrate.successors import Succession, awaited, succession
from dbt_reach.metabase.migrate.writer import Writer
from dbt_reach.metabase.sync import start_sync

_OLDEST_RELEASE = 49
_LONGEST_PAUSE = 15.0
_NOT_ADMIN = "this key is not an admin's, so a repair could break cards that it cannot see"


@dataclass
class Migration:
    settings: Settings
    """With no database id, the one database that has the tables is taken."""
    credentials: Credentials
    tell: Callable[[str], None] = lambda message: None
    """Is given each step as it happens."""
    transport: httpx.BaseTransport | None = None
    sleep: Callable[[float], object] | None = None

    def plan(self, changes: Sequence[TableChange], project: Project) -> Plan:
        """Writes nothing."""
        with connected(self.settings, self.credentials, self.transport, self.sleep) as (client, pool):
            is_admin = client.get("user/current", replies.User).is_superuser
            database = self._database(client, pool, changes, project)
            site = self._site(client, pool, database.id, changes, project)
            remembered = remember(database, site.successors.successions)
            plan = Planner(site, Fields(site, remembered, database)).plan({})
        if not is_admin:
            plan.manual[Subject("access", None, "Other collections")] = _NOT_ADMIN
        return plan

    def apply(
        self, changes: Sequence[TableChange], project: Project, path: str | os.PathLike[str], wait: float
    ) -> Plan:
        """Gives what was written. `path` is the journal's, and `wait` the seconds that the sync may take."""
        with connected(self.settings, self.credentials, self.transport, self.sleep) as (client, pool):
            if not client.get("user/current", replies.User).is_superuser:
                raise ReachError(f"{client.base_url}: {_NOT_ADMIN}. Use a key of the Administrators group.")
            database = self._database(client, pool, changes, project)
            successions = [succession(change, database, project.dialect) for change in changes]
            journal = Journal(path, client.base_url, must_exist=False)
            journal.remember(remember(database, successions))
            self._await_sync(client, database.id, successions, project, wait)
            site = self._site(client, pool, database.id, changes, project)
            if awaited(site.successors.successions):
                raise ReachError("Metabase found the new names and has lost them again. Run this once more.")
            planner = Planner(site, Fields(site, journal.remembered, database))
            plan = planner.plan({})
            if verified := [write.subject.name for write in plan.writes if write.loses_verified]:
                self.tell(f"These cards will lose their verified mark: {', '.join(verified)}.")
            return Writer(client, journal, self.tell).apply(planner, plan)

    def undo(self, journal: str | os.PathLike[str]) -> Plan:
        with connected(self.settings, self.credentials, self.transport, self.sleep) as (client, _):
            return Writer(client, Journal(journal, client.base_url, must_exist=True), self.tell).undo()

    def _site(self, client: Client, pool: Executor, id: int, changes: Sequence[TableChange], project: Project) -> Site:
        version = client.get("session/properties", replies.Properties).version
        release = release_of(version.tag if version else None)
        if release < _OLDEST_RELEASE:
            raise ReachError(f"{client.base_url}: this is Metabase 0.{release}, and migrate needs 0.49 or later.")
        instance = Instance(client, pool, [id], release)
        successions = [succession(change, instance.databases[id], project.dialect) for change in changes]
        return Site(client, pool, instance, successions, project, self.settings)

    def _database(
        self, client: Client, pool: Executor, changes: Sequence[TableChange], project: Project
    ) -> replies.Database:
        ids = list(dict.fromkeys(self.settings.database_ids))
        is_given = len(ids) == 1
        ids = ids or [database.id for database in client.get("database", replies.Databases).data]
        databases = list(pool.map(lambda id: read_database(client, id), ids))
        fitting = databases if is_given else [each for each in databases if self._holds_any(each, changes, project)]
        if len(fitting) != 1:
            names = ", ".join(f"{database.id} ({database.name})" for database in fitting or databases)
            problem = "several databases have" if fitting else "no database has"
            table = ".".join(changes[0].table)
            raise ReachError(terminal(f"{client.base_url}: {problem} {table}. Give one --database-id of: {names}."))
        for change in changes:
            _check_known(change, fitting[0], project)
        return fitting[0]

    def _holds_any(self, database: replies.Database, changes: Sequence[TableChange], project: Project) -> bool:
        opened = connection_of(database, project.dialect, self.settings).database
        here = (change for change in changes if not (opened and change.database) or opened == change.database)
        return any(find_table(database, change.table) or find_table(database, change.place) for change in here)

    def _await_sync(
        self, client: Client, id: int, successions: list[Succession], project: Project, wait: float
    ) -> None:
        if not (names := awaited(successions)):
            return
        for each in successions:
            if each.awaited and each.new and each.new.visibility_type:
                raise ReachError(terminal(f"Metabase never syncs the hidden table {each.new.name}. Unhide it first."))
        self.tell(f"Syncing database {id}, and waiting for {some(names, 3)}.")
        start_sync(client, id)
        waited, pause = 0.0, 0.5
        while True:
            database = read_database(client, id)
            if not (names := awaited([succession(each.change, database, project.dialect) for each in successions])):
                return
            if waited >= wait:
                raise ReachError(
                    f"Metabase has not found {terminal(some(names, 3))} within {wait:g} seconds, so nothing was "
                    "written. Deploy the new name first. If it is deployed, run this again, or raise --wait."
                )
            (self.sleep or time.sleep)(pause)
            waited, pause = waited + pause, min(pause * 2, _LONGEST_PAUSE)


def _check_known(change: TableChange, database: replies.Database, project: Project) -> None:
    """A table that Metabase does not sync can still be read by SQL. But a wrong schema must not pass for that."""
    if find_table(database, change.table) or find_table(database, change.place):
        return
    namesakes = [table for table in database.tables or () if table.name.lower() == change.table[-1]]
    if namesakes or not (project.find(change.table) or project.find(change.place)):
        others = some((".".join(written_name(table, database.engine)) for table in namesakes), 3)
        hint = f" It has {others}." if namesakes else ""
        raise ReachError(
            terminal(f"Metabase's database {database.id} has no table {'.'.join(change.table)}.{hint} ")
            + "Give production's artifacts, or name the table as SCHEMA.TABLE."
        )
