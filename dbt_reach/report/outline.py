"""What a reviewer reads below the first lines, in order."""

from dbt_reach.report import caveats, edit_list, measurements, opening, rulings
from dbt_reach.report.effect_sections import Findings
from dbt_reach.report.entries import Section
from dbt_reach.result.report import Report


def sections(report: Report, limit: int) -> list[Section]:
    """`limit` bounds the length of each list."""
    findings = Findings(report, limit, opening.main_fix(report))
    found = [
        findings.breaks(),
        measurements.section(report, limit),
        findings.changes(),
        findings.stale(),
        caveats.not_checked(report, limit),
        caveats.repairs(report, limit),
        caveats.retirements(report, limit),
        edit_list.section(edit_list.edits(report), limit),
        caveats.backfills(report, limit),
        caveats.notes(report, limit),
        rulings.policy(report, limit),
        rulings.overrides(report, limit),
        rulings.approvals(report, limit),
        rulings.remedies(report, limit),
    ]
    return [section for section in found if section.entries]
