"""A node's compiled SQL, less what differs from one run of dbt to the next."""

import re
from datetime import datetime, timedelta

from dbt_reach.core.clock import aware
from dbt_reach.dbt.artifacts import Metadata, Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import whole_text

_EMPTY = re.compile(r"\(select \* from (\S+) where false limit 0\)(?: _dbt_limit_subq(?:_\w+)?)?")
_BATCH = re.compile(r"\(select \* from (\S+) where \S+ >= '[^']+' and \S+ < '[^']+'\)(?: _dbt_et_filter_subq_\w+)?")
_MOMENT = re.compile(r"'(\d{4}-\d\d-\d\d)(?:[ T]\d\d:\d\d:\d\d(\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?)?'")
_CLOCK = re.compile(r"run_started_at|modules\.datetime")
_NO_COLUMNS = re.compile(r"no columns (were )?returned", re.IGNORECASE)
_LONGEST_RUN = timedelta(days=1, hours=12)


def generated_at(metadata: Metadata) -> datetime | None:
    return _moment(metadata.generated_at or "")


def _moment(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return aware(moment)


def clean_sql(project: Project, node: Node) -> str | None:
    """None when there is no SQL that says what a real build would do."""
    sql = node.sql
    if sql is None or ("returned" in sql and _NO_COLUMNS.search(sql) and not _NO_COLUMNS.search(node.template)):
        return None
    if "where false limit 0" in sql and "where false limit 0" not in node.template:
        sql = _EMPTY.sub(r"\1", sql)
    if b"microbatch" in bytes(node.raw_config):
        sql = _BATCH.sub(r"\1", sql)
    invocation = project.manifest.metadata.invocation_id
    if invocation and invocation in sql:
        sql = sql.replace(invocation, "<invocation>")
    return _MOMENT.sub(lambda literal: _without_run_time(literal, project, node), sql) if "'20" in sql else sql


def _without_run_time(literal: re.Match[str], project: Project, node: Node) -> str:
    """Two of three signs make a literal the time of the run: microseconds, its date, and Jinja that asks the clock."""
    if literal[1] in node.template:
        return literal[0]
    moment, run = _moment(literal[0].strip("'")), generated_at(project.manifest.metadata)
    is_near = bool(moment and run and abs(moment - run) < _LONGEST_RUN)
    is_fine = bool(literal[2] and len(literal[2]) > 6 and len(set(literal[2][1:])) > 1)
    if (
        not moment
        or not run
        or not ((is_near and is_fine) or ((is_near or is_fine) and _CLOCK.search(whole_text(project, node))))
    ):
        return literal[0]
    # The distance stays, so that "7 days ago" differs from "90 days ago".
    days = (
        round((moment - run) / timedelta(days=1))
        if literal[2] or ":" in literal[0]
        else (moment.date() - run.date()).days
    )
    return f"'{days} days from the run'"


def clock_logic(template: str) -> set[str]:
    """The Jinja that works out a time from the clock, whose result `clean_sql` blurs."""
    expressions = re.findall(r"\{\{.*?\}\}|\{%[-+]?\s*set\b.*?%\}", template, re.DOTALL)
    return {"".join(text.split()) for text in expressions if _CLOCK.search(text) or "timedelta" in text}
