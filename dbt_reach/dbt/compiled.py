"""A node's compiled SQL, less what differs from one run of dbt to the next."""

import re
from datetime import datetime, timedelta

from dbt_reach.core.clock import aware
from dbt_reach.dbt.artifacts import Metadata, Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import whole_text

BYTE_ORDER_MARK = "\ufeff"

_LEADING_MARK = re.compile(rf"(?<![^\s(]){BYTE_ORDER_MARK}")
"""At the start of a file, which may have been pasted into another as a CTE."""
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
    """None when there is no SQL that says what a real build would do.

    `(select * from orders where false limit 0)`, which `--empty` writes for a `ref`, becomes `orders`. So does the
    filter of one microbatch. The run's id and time become words that are the same in every run.
    """
    sql = node.sql
    if sql is None or _lists_no_columns(node, sql):
        return None
    if "where false limit 0" in sql and "where false limit 0" not in node.template:
        sql = _EMPTY.sub(r"\1", sql)
    if b"microbatch" in bytes(node.raw_config):
        sql = _BATCH.sub(r"\1", sql)
    if BYTE_ORDER_MARK in sql:
        sql = _LEADING_MARK.sub("", sql)
    if invocation := project.manifest.metadata.invocation_id:
        sql = sql.replace(invocation, "<invocation>")
    if "'20" in sql:
        sql = _MOMENT.sub(lambda literal: _without_run_time(literal, project, node), sql)
    return sql


def _lists_no_columns(node: Node, sql: str) -> bool:
    """`dbt_utils.star` leaves a comment when the table that it lists does not exist."""
    return "returned" in sql and bool(_NO_COLUMNS.search(sql)) and not _NO_COLUMNS.search(node.template)


def _without_run_time(literal: re.Match[str], project: Project, node: Node) -> str:
    """Two of three signs make a literal the time of the run: microseconds, its date, and Jinja that asks the clock."""
    text, date, fraction = literal[0], literal[1], literal[2] or ""
    moment, run = _moment(text.strip("'")), generated_at(project.manifest.metadata)
    if date in node.template or not moment or not run:
        return text
    is_near = abs(moment - run) < _LONGEST_RUN
    has_microseconds = len(fraction) > 6 and len(set(fraction[1:])) > 1
    signs = is_near + has_microseconds
    if signs == 0 or (signs == 1 and not _CLOCK.search(whole_text(project, node))):
        return text
    # The distance stays, so that "7 days ago" differs from "90 days ago".
    if ":" in text:
        return f"'{round((moment - run) / timedelta(days=1))} days from the run'"
    return f"'{(moment.date() - run.date()).days} days from the run'"


def clock_logic(template: str) -> set[str]:
    """The Jinja that works out a time from the clock, whose result `clean_sql` blurs."""
    expressions = re.findall(r"\{\{.*?\}\}|\{%[-+]?\s*set\b.*?%\}", template, re.DOTALL)
    return {"".join(text.split()) for text in expressions if _CLOCK.search(text) or "timedelta" in text}
