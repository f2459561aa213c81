"""A seed's next load. Most adapters empty the existing table and insert into it, so its columns must still fit."""

from dbt_reach.core.column_types import for_people, holds_words
from dbt_reach.core.phrases import some
from dbt_reach.impact.dbt_rules.kept import keeps_table, stored_columns, takes
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, stays_in_place

_FULL_REFRESH = "Deploy it with `dbt seed --full-refresh`, or give it the config `full_refresh: true`."


def seed_run(rebuild: Rebuild, ruling: Ruling) -> None:
    edits, old, new, edit = rebuild.edits, rebuild.old, rebuild.new, rebuild.edit
    if new.resource_type != "seed" or edit is None:
        return
    if rebuild.old_config.get("materialized") == "view" and stays_in_place(edits, old, new):
        ruling.fail("a view stands where it is loaded, which dbt refuses", "Drop that view first.")
    table = edit.table
    if table is None or table.file is None or table.columns is None:
        if edit.contents:
            advice = "Run dbt-reach in the dbt project, or pass --project-dir."
            ruling.warnings.append(f"The file of {new.label} was not read, so its header was not checked. {advice}")
        return
    if table.file.overlong_row:
        message = f"row {table.file.overlong_row} of its file has more values than the header"
        ruling.fail(message, "Put quotes around a value that holds the delimiter.")
    stored = stored_columns(rebuild)
    if stored is None or not keeps_table(edits, old, new):
        return

    header = list(table.columns)
    by_position = rebuild.adapter.loads_seeds_by_position and rebuild.config.get("fast") is not False
    if by_position and len(header) != len(stored):
        message = f"its next load fails, as its file has {len(header)} columns and its table {len(stored)}"
        ruling.fail(message, _FULL_REFRESH)
        return
    if not by_position and (added := [name for name in header if name not in stored]):
        ruling.fail(f"its next load fails, as its table lacks {some(added, 3)}", _FULL_REFRESH)
        return
    stored_types = rebuild.before.types if rebuild.before else {}
    for name, source, column in zip(stored if by_position else header, header, table.file.columns, strict=False):
        if name != source and name in table.columns:
            ruling.changed[name] = f"gets the values of {source}, as the file is loaded by position"
        if holds_words(column.type) and not takes(rebuild.adapter, stored_types.get(name), column.type):
            message = f"its next load fails, as {name} is {for_people(stored_types[name])} in its table, and gets words"
            ruling.fail(message, f"Correct the value. Else: {_FULL_REFRESH}", name)
