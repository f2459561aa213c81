"""Runs `impact` on a base and a few edits."""

from dbt_reach import api
from tests.projects import SOURCES, artifacts, write

ORDERS = "{{ source('raw', 'orders') }}"


def assess(folder, base, edits, *, sources=SOURCES, schema="analytics", through_snapshot=False, tweak=None, **options):
    """An edit of None deletes the model. `tweak` is given both sides' manifests and catalogs to alter."""
    head = {name: model for name, model in (base | edits).items() if model}
    sides = [*artifacts(base, sources, **options), *artifacts(head, sources, schema=schema, **options)]
    if tweak:
        tweak(*sides)
    base_folder, head_folder = write(folder / "base", *sides[:2]), write(folder / "head", *sides[2:])
    production = api.load_project(base_folder, base_folder)
    if through_snapshot:
        (folder / "snapshot.json").write_bytes(api.dump_dbt_snapshot(production))
        production = api.load_dbt_snapshot(folder / "snapshot.json")
    return api.impact(production, api.load_project(head_folder, head_folder if sides[3] else None))


def effects(report):
    return {node.name: node.effect for node in report.nodes}


def changes(report):
    return [(change.model, change.column, change.kind) for change in report.changes]
