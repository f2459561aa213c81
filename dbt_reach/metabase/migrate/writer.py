"""Makes a plan's writes, and takes them back. Nothing here trusts Metabase to have done as it was asked."""

from collections.abc import Callable

from dbt_reach.core.errors import ReachError
from dbt_reach.metabase.client import Client, reason_of
from dbt_reach.metabase.migrate import content
from dbt_reach.metabase.migrate.journal import Entry, Journal
from dbt_reach.metabase.migrate.plan import Plan, Subject, Write
from dbt_reach.metabase.migrate.planner import Planner
from dbt_reach.metabase.migrate.trials import why_it_fails
from dbt_reach.metabase.replies import Json


class _NotWritten(Exception):
    """Its text is the reason."""


class Writer:
    def __init__(self, client: Client, journal: Journal, tell: Callable[[str], None]) -> None:
        self._client, self._journal, self._tell = client, journal, tell

    def apply(self, planner: Planner, plan: Plan) -> Plan:
        """Gives the plan that was carried out. After a write fails, the rest is planned again without it."""
        failed: dict[str, str] = {}
        made: dict[str, tuple[Write, Entry]] = {}
        stuck: dict[Subject, str] = {}
        while write := next((write for write in plan.writes if write.subject.key not in made), None):
            try:
                made[write.subject.key] = write, self._write(write)
                continue
            except _NotWritten as reason:
                failed[write.subject.key] = str(reason)
            plan = planner.plan(failed)
            wanted = {write.subject.key: write.after for write in plan.writes}
            for key, (earlier, entry) in reversed(list(made.items())):
                if wanted.get(key) != earlier.after:
                    del made[key]
                    stuck |= self._restoring(entry)
        plan.manual |= stuck
        return plan

    def undo(self) -> Plan:
        plan = Plan()
        for entry in reversed(self._journal.entries):
            if entry.is_restored:
                continue
            if left := self._restoring(entry):
                plan.manual |= left
            else:
                plan.writes.append(Write(entry.subject, entry.after, entry.before, []))
        return plan

    def _write(self, write: Write) -> Entry:
        subject = write.subject
        failure = None
        for trial in write.trials:
            if not (failure := why_it_fails(self._client, trial)):
                break
        if failure:
            raise _NotWritten(f"Metabase could not run the repaired query: {failure}")
        current = self._read(subject, write.before)
        if not content.is_same(current, write.before):
            raise _NotWritten("someone edited it meanwhile; run migrate again")
        entry = self._journal.will_write(subject, write.before, write.after)
        refusal = self._send(subject, write.after)
        saved = self._read(subject, write.before)
        if content.is_same(saved, write.before):
            raise _NotWritten(f"Metabase did not save it{f': {refusal}' if refusal else ''}")
        self._journal.saved(entry, saved)
        if not content.holds(saved, write.after):
            outcome = "It could not be put back" if self._restoring(entry) else "It has been put back"
            raise ReachError(
                f"Metabase saved {subject.key} otherwise than it was sent, so nothing more is written. {outcome}. "
                f"{self._journal.path} has all three versions; `dbt-reach migrate --undo` restores the earlier writes."
            )
        self._tell(f"Repaired {subject.key}: {subject.name}")
        return entry

    def _restoring(self, entry: Entry) -> dict[Subject, str]:
        """Puts the old content back. Gives the reason if that could not be done."""
        subject = entry.subject
        try:
            current = self._read(subject, entry.before)
            if not content.is_same(current, entry.before):
                if not content.is_same(current, entry.after):
                    raise _NotWritten("someone has edited it since; the journal has its old content")
                refusal = self._send(subject, entry.before)
                current = self._read(subject, entry.before)
                if content.is_same(current, entry.after) or not content.holds(current, entry.before):
                    raise _NotWritten(f"Metabase did not take its old content back{f': {refusal}' if refusal else ''}")
                self._tell(f"Restored {subject.key}: {subject.name}")
        except _NotWritten as reason:
            return {subject: str(reason)}
        self._journal.restored(entry)
        return {}

    def _read(self, subject: Subject, like: Json) -> Json:
        if (current := content.read(self._client, subject, like)) is None:
            raise _NotWritten("it has been deleted")
        return current

    def _send(self, subject: Subject, sent: Json) -> str | None:
        """Metabase's refusal, if any. Whatever the reply, only reading back tells whether it was saved."""
        try:
            content.write(self._client, subject, sent)
        except ReachError as error:
            return reason_of(error)
        return None
