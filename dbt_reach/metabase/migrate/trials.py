"""Has Metabase run a query before it is saved."""

import copy
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.metabase.client import Client, reason_of
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.mbql import nested, tags_of
from dbt_reach.metabase.native import MAX_CHARACTERS, snippet_of
from dbt_reach.metabase.replies import Json
from dbt_reach.metabase.tags import MAX_DEPTH, TAG, Tag, scan

_SAMPLES = {"text": "0", "number": "1", "date": "2000-01-01", "boolean": False}
_LONGEST_ERROR = 300


class _Outcome(msgspec.Struct):
    status: Any = None
    error: Any = None


def why_it_fails(client: Client, query: Json) -> str | None:
    """The reply is streamed, so a failure can come with a status that says success."""
    try:
        outcome = client.post("dataset", query, _Outcome)
    except ReachError as error:
        return reason_of(error)
    if outcome.status == "completed" and not outcome.error:
        return None
    return terminal(str(outcome.error or f"its status is {outcome.status}")[:_LONGEST_ERROR])


def trial_of(query: Json, snippets: Mapping[int, str], instance: Instance) -> Json:
    """The query as it can run now: with snippets that are not saved yet, and a value for each required variable."""
    trial = copy.deepcopy(query)
    for stage in [part for part in nested(trial) if isinstance(part, dict) and part.get("template-tags")]:
        key = "native" if isinstance(stage.get("native"), str) else "query"
        tags = tags_of(stage["template-tags"])
        if snippets:
            stage[key] = _with_snippets(stage[key], tags, snippets, instance)
            tags = {name: tag for name, tag in tags.items() if not name.startswith("snippet:")}
        outside_blocks = {part.name for part in scan(stage[key]) if isinstance(part, Tag)}
        for name, tag in tags.items():
            if tag.get("default") is None and name in outside_blocks and tag.get("type") in _SAMPLES:
                tag["default"] = _SAMPLES[tag["type"]]
            elif tag.get("default") is None and tag.get("required"):
                tag["required"] = False
        stage["template-tags"] = list(tags.values()) if isinstance(stage["template-tags"], list) else tags
    return trial


def _with_snippets(sql: str, tags: dict[str, Json], contents: Mapping[int, str], instance: Instance) -> str:
    def content(found: re.Match[str]) -> str:
        name = found[1].strip()
        try:
            snippet = snippet_of(name, tags, instance) if name.startswith("snippet:") else None
        except Unreadable:  # in a comment, or the query could not have been repaired
            snippet = None
        return contents.get(snippet.id, found[0]) if snippet else found[0]

    for _ in range(MAX_DEPTH):
        if sql == (sql := TAG.sub(content, sql)) or len(sql) > MAX_CHARACTERS:
            break
    return sql
