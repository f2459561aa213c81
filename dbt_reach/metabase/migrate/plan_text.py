"""What a migration tells the person who ran it."""

import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from dbt_reach.core.escape import terminal
from dbt_reach.core.phrases import count, sentence, series
from dbt_reach.metabase.migrate.plan import Plan, Subject

Mode = Literal["plan", "apply", "undo"]


def as_json(plan: Plan, mode: Mode, changes: list[str], journal: str | None) -> dict[str, Any]:
    return {
        "mode": mode,
        "changes": changes,
        "writes": [
            msgspec.structs.asdict(write.subject)
            | {"differences": write.differences, "loses_verified": write.loses_verified}
            for write in plan.writes
        ],
        "manual": [msgspec.structs.asdict(subject) | {"reason": reason} for subject, reason in plan.manual.items()],
        "notes": plan.notes,
        "journal": journal,
    }


def as_text(plan: Plan, mode: Mode, changes: list[str], journal: str | None) -> str:
    sections = [changes]
    if mode != "undo":
        sections += [[_heading(write.subject), *(f"  {line}" for line in write.differences)] for write in plan.writes]
    verified = [write.subject.name for write in plan.writes if write.loses_verified]
    if verified:
        sections.append([f"{'Will lose' if mode == 'plan' else 'Lost'} the verified mark: {series(verified)}"])
    if plan.manual:
        sections.append(["Left for a person:", *_manual(plan)])
    sections += [plan.notes, list(_ending(plan, mode, journal))]
    return "\n\n".join("\n".join(map(terminal, lines)) for lines in sections if lines)


def _heading(subject: Subject) -> str:
    is_numbered = subject.id is not None and subject.id > 0
    title = sentence(subject.key if is_numbered else subject.kind)
    return f"{title}: {subject.name}" + (f"  {subject.url}" if subject.url else "")


def _manual(plan: Plan) -> Iterator[str]:
    for subject, reason in plan.manual.items():
        yield f"  {_heading(subject)}"
        yield f"    {sentence(reason).removesuffix('.')}."


def _ending(plan: Plan, mode: Mode, journal: str | None) -> Iterator[str]:
    kinds = Counter(subject.kind for subject in dict.fromkeys(write.subject for write in plan.writes))
    objects = series([count(number, kind) for kind, number in kinds.items()])
    left = f" {len(plan.manual):,} left for a person." if plan.manual else ""
    if not plan.writes:
        yield f"Nothing to {'restore' if mode == 'undo' else 'write'}.{left}"
    elif mode == "plan":
        yield f"Would repair {objects}.{left} Nothing was written; add --apply."
    elif mode == "apply":
        yield f"Repaired {objects}.{left}"
        yield f"To take it back: dbt-reach migrate --undo {shlex.quote(str(journal))}"
    else:
        yield f"Restored {objects}.{left}"
