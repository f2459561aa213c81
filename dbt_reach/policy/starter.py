"""A first policy for a project: safe rules switched on, and one to uncomment for each meta key in use."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import dedent, indent
from typing import Any

from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.dbt.artifacts import Json, merged_meta
from dbt_reach.dbt.exposures import dbt_exposures
from dbt_reach.dbt.project import Project
from dbt_reach.policy.stored_context import is_sensitive

_KEYS_OF_EACH_KIND = 10
_LONGEST_VALUE = 60

STARTER = """\
# Rules that turn what a pull request reaches into allow, warn or block.
# They can raise dbt-reach's own verdict; with `--fail-on policy` they alone decide.
# Try an edit on past pull requests with `dbt-reach policy test`.
version: 1
rules:
  - id: keep-the-build-green
    description: A model or a test that runs today would fail.
    predicate:
      structural: {fact: provable_test_break}
    action: {type: block}

  - id: keep-consumers-running
    description: A dashboard, an exposure, a card or a metric would stop working.
    on_missing_meta: fail_open  # an edit that cannot be analysed is a gap, which warns
    predicate:
      any:
        - reach: {kind: exposure, effect: breaks, where: {all: []}}
        - reach: {kind: card, effect: breaks, where: {all: []}}
        - reach: {kind: metric, effect: breaks, where: {all: []}}
    action: {type: block}

  - id: review-changed-numbers
    description: A dashboard or an exposure is affected, and was not measured to be the same.
    predicate:
      reach: {kind: exposure, where: {measured: {key: outcome, op: ne, value: same}}}
    action:
      - type: warn
      # - {type: notify, channel: slack, target: "#data", message: "{change.model} reaches {reach.names}"}

  # - id: fail-closed
  #   description: The check had gaps, or its Metabase snapshot is out of date.
  #   predicate:
  #     any:
  #       - structural: {fact: has_gaps}
  #       - structural: {fact: stale_snapshot}
  #   action: {type: block}
"""


def starter_policy(project: Project, snapshots: Sequence[Snapshot]) -> str:
    nodes = project.relations.values()
    columns = [merged_meta(column) for node in nodes for column in node.documented_columns.values()]
    exposures = [dict(exposure.meta) for exposure in dbt_exposures(project)]
    exposures += [dashboard.meta for snapshot in snapshots for dashboard in snapshot.dashboards]
    suggestions = [
        *_suggestions("model", "models and sources", [node.meta for node in nodes], "meta: %s"),
        *_suggestions("column", "documented columns", columns, "meta: %s"),
        *_suggestions("exposure", "exposures and dashboards", exposures, "reach: {kind: exposure, where: {meta: %s}}"),
    ]
    return "\n".join([STARTER, *suggestions])


def _suggestions(kind: str, counted: str, metas: Sequence[Json], predicate: str) -> Iterator[str]:
    values = defaultdict(list)
    for meta in metas:
        for key, value in meta.items():
            # A rule would read a dot as a path.
            if "." not in key and not is_sensitive(key):
                values[key].append(value)
    for key in sorted(values, key=lambda key: (-len(values[key]), key))[:_KEYS_OF_EACH_KIND]:
        rule = f"""\
            - id: protect-{kind}-{re.sub(r"[^a-z0-9]+", "-", key.lower()).strip("-")}
              on_missing_meta: fail_open
              predicate:
                all:
                  - change: {{field: breaking, op: is_true}}
                  - {predicate % _test(key, values[key])}
              action: {{type: warn}}
        """
        coverage = f"## {_quoted(key)} is set on {len(values[key]):,} of {len(metas):,} {counted}."
        yield f"  {coverage}\n{indent(dedent(rule), '  # ')}"


def _test(key: str, values: list[Any]) -> str:
    if all(isinstance(value, bool) for value in values):
        return f"{{key: {_quoted(key)}, op: is_true}}"
    plain = Counter(value for value in values if isinstance(value, str | int) and len(str(value)) <= _LONGEST_VALUE)
    if not plain:
        return f"{{key: {_quoted(key)}, op: exists}}"
    return f"{{key: {_quoted(key)}, op: eq, value: {_quoted(plain.most_common(1)[0][0])}}}"


def _quoted(value: str | int) -> str:
    """On one line, whatever it holds, so that it cannot leave its comment."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(character if character.isprintable() else f"\\U{ord(character):08x}" for character in text)
