"""Holds dbt-reach's report on a pull request against what running both sides shows."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec

from benchmarks.accuracy.builder.execute import compare
from dbt_reach import api
from dbt_reach.bi import snapshot as bi
from dbt_reach.core.graph import Precision
from tests import projects
from tests.soundness.pull_requests import PullRequest
from tests.soundness.warehouse import compiled

NOW = datetime(2026, 1, 1, tzinfo=UTC)
UNSOUND = {"miss", "false breaks", "snapshot differs"}
GRADES = {  # (the truth, what was said)
    ("changes", "same"): "miss",
    ("breaks", "same"): "miss",
    ("same", "breaks"): "false breaks",
    ("changes", "breaks"): "false breaks",
    ("same", "changes"): "false alarm",
    ("breaks", "changes"): "missed breaks",
}


@dataclass(frozen=True)
class Grade:
    name: str
    truth: str
    grade: str
    evidence: str


def truth_of(before, after):
    return {name: compare(before[name], after[name]) for name in before if name in after and not before[name].error}


def bi_snapshot(side):
    cards = [name for name in side.models if name.startswith("card")]
    if not cards:
        return None
    queries = []
    for name in cards:
        tables = [compiled(match[0]).split(".") for match in projects.REFERENCE.finditer(side.sql(name))]
        queries.append(bi.Query(id=name, connection="1", sql=compiled(side.sql(name)), tables=tables))
    return bi.Snapshot(
        format=bi.FORMAT,
        version=bi.VERSION,
        source="metabase",
        generated_at=NOW,
        base_url="https://bi.example",
        connections=[bi.Connection(id="1", dialect="duckdb", database="warehouse")],
        queries=queries,
        cards=[bi.Card(id=name, name=name, queries=[name], precision=Precision.COLUMN) for name in cards],
        dashboards=[],
    )


def load(folder, side, schema="analytics", results=None):
    """With `results`, the catalog lists the models too."""
    models = {name: model for name, model in side.models.items() if not name.startswith("card")}
    manifest, catalog = projects.artifacts(models, side.sources, schema=schema)
    for name in models if results else ():
        types = enumerate(results[name].types.items(), 1)
        columns = {column: {"name": column, "type": type, "index": index} for index, (column, type) in types}
        catalog["nodes"][f"model.shop.{name}"] = {"columns": columns}
    projects.write(folder, manifest, catalog)
    return api.load_project(folder, folder)


def effects(report):
    return {node.name: node.effect.value for node in report.nodes} | {c.id: c.effect.value for c in report.cards}


class Examiner:
    def __init__(self, warehouse, folder, impact=api.impact):
        self.warehouse, self.folder, self.impact = warehouse, folder, impact

    def reports(self, pull, before):
        """For each base catalog, the report from raw artifacts and the one through a dbt snapshot."""
        cards = bi_snapshot(pull.base)
        for setting, results, schema in (("full catalog", before, "analytics"), ("sources only", None, "pr_7")):
            base = load(self.folder / "base", pull.base, results=results)
            head = load(self.folder / "head", pull.head, schema)
            stored = self.folder / "dbt-snapshot"
            stored.write_bytes(api.dump_dbt_snapshot(base))
            from_snapshot = api.load_dbt_snapshot(stored)
            from_snapshot.extracted_at = None  # its age is the one thing that may differ
            bases = base, from_snapshot
            yield setting, *(self.impact(each, head, metabase=cards, now=NOW) for each in bases)

    def grades(self, pull, before=None):
        before = before or self.warehouse.build(pull.base)
        truth = truth_of(before, self.warehouse.build(pull.head))
        grades = []
        for setting, report, through_snapshot in self.reports(pull, before):
            said = effects(report)
            for name, (effect, evidence) in truth.items():
                grade = GRADES.get((effect, said.get(name, "same")), effect)
                causes = [found.cause.message for found in (*report.nodes, *report.cards) if found.name == name]
                grades.append(Grade(name, effect, grade, f"{setting}; ran: {evidence}; said: {' '.join(causes)}"))
            raw, stored = (msgspec.json.decode(msgspec.json.encode(each)) for each in (report, through_snapshot))
            if keys := [key for key in raw if raw[key] != stored[key]]:
                differences = "; ".join(f"{key}: {raw[key]} != {stored[key]}" for key in keys)
                grades.append(Grade("", "", "snapshot differs", f"{setting}; {differences}"))
        return grades

    def depends_on_row_order(self, pull, name, seed):
        """An edit can leave ties under a LIMIT or a row_number(); such a result proves nothing."""
        runs = []
        for order in (1, 2, 3, 4, 0):
            self.warehouse.load(seed, order)
            runs.append([self.warehouse.build(side).get(name) for side in (pull.base, pull.head)])
        pairs = [pair for run in runs for pair in zip(runs[0], run, strict=True) if all(pair) and not pair[0].error]
        return any(compare(*pair)[0] != "same" for pair in pairs)

    def shrunk(self, pull, found):
        """Leaves out each edit and each model that the finding does not need."""

        def still_found(candidate):
            return any((grade.name, grade.grade) == (found.name, found.grade) for grade in self.grades(candidate))

        for name in reversed(pull.base.models):
            sides = pull.base, pull.head
            candidates = []
            if name != found.name and not any(name in side.parents(other) for side in sides for other in side.models):
                candidates.append([replace(s, models={n: m for n, m in s.models.items() if n != name}) for s in sides])
            if pull.base.models[name] != pull.head.models.get(name):
                candidates.append(
                    [pull.base, replace(pull.head, models=pull.head.models | {name: pull.base.models[name]})]
                )
            pull = next(filter(still_found, (PullRequest(*sides, pull.edits) for sides in candidates)), pull)
        return pull


def shown(pull):
    lines = [f"-- {n} has {new} now" for n, new in pull.head.sources.items() if new != pull.base.sources[n]]
    for name in pull.base.models | pull.head.models:
        base, head = pull.base.models.get(name), pull.head.models.get(name)
        lines += [f"-- {name}\n{base}"] if base == head else [f"-- {name}, base\n{base}", f"-- {name}, head\n{head}"]
    return "\n".join(lines)
