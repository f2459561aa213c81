"""The entry of this package: adds measurements to an assessment."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from dbt_reach.bi.queries import Queries
from dbt_reach.core.errors import ReachError
from dbt_reach.core.phrases import some
from dbt_reach.dbt.checkout import project_folder
from dbt_reach.dbt.project import PROJECT_FILE, Project
from dbt_reach.edits.finder import find_edits
from dbt_reach.measure.card_compiler import CardCompiler
from dbt_reach.measure.options import MeasureOptions
from dbt_reach.measure.outcomes import Findings
from dbt_reach.measure.recomputed import Scope
from dbt_reach.measure.session import Session
from dbt_reach.measure.traits import traits_of
from dbt_reach.measure.warehouse import Warehouse
from dbt_reach.result.report import Assessment

Assess = Callable[[Mapping[str, str]], Assessment]
"""Assesses the pull request, taking each node that it is given as broken, for the reason in its phrase."""


def measure(assess: Assess, base: Project, head: Project, bi: Sequence[Queries], options: MeasureOptions) -> Assessment:
    """Connects only if there is something to check or compare."""
    folder = Path(options.project_dir or project_folder(head))
    if not (folder / PROJECT_FILE).is_file():
        raise ReachError(f"{folder}: it has no {PROJECT_FILE}, which names the profile. Pass --project-dir.")
    adapter = base.manifest.metadata.adapter_type or base.dialect.name
    report = assess({})
    scope = Scope(find_edits(base, head), report)
    with (
        Warehouse(folder, adapter, options) as warehouse,
        CardCompiler([queries.snapshot for queries in bi], options) as compiler,
    ):
        findings = Session(scope, bi, warehouse, traits_of(adapter), options).run(report, compiler.sql_of)
    findings.settle(report)
    if findings.refused:
        report = assess({id: f"is refused by the warehouse: {phrase}" for id, phrase in findings.refused.items()})
    findings.enter(report, values=options.values)
    report.notes += _notes(scope, findings, warehouse, options)
    return report


def _notes(scope: Scope, findings: Findings, warehouse: Warehouse, options: MeasureOptions) -> Iterator[str]:
    unchecked = {id: reason for id, reason in findings.unchecked.items() if id in scope.edits.by_id}
    if unchecked and not findings.refused:
        names, reason = some(map(scope.label, unchecked), 3), next(iter(unchecked.values()))
        yield f"The warehouse did not check the SQL of {names}: {reason}."
    if warehouse.seconds_left <= 0:
        yield f"Measuring used up its budget of {options.budget:g} seconds. Raise --budget to measure the rest."
