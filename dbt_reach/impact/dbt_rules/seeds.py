"""A seed's next load. Most adapters empty the existing table and insert into it, so its columns must still fit."""

from dbt_reach.core.column_types import TEXT, family_of, for_people, holds_words, kind_of
from dbt_reach.core.phrases import some
from dbt_reach.dbt.artifacts import as_mapping
from dbt_reach.dbt.seeds import SeedColumn, SeedDigest
from dbt_reach.impact.dbt_rules.kept import keeps_table, stored_columns, takes
from dbt_reach.impact.dbt_rules.lookups import misspelling_of
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, stays_in_place

_TYPES = ("varchar", "integer", "bigint", "numeric", "decimal", "boolean", "timestamp", "string", "float")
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
    is_kept = keeps_table(edits, old, new)
    for column in table.file.columns:
        _configured_type(rebuild, ruling, column, is_kept)
    if is_kept and (stored := stored_columns(rebuild)):
        _load_into(rebuild, ruling, stored, list(table.columns), table.file)


def _configured_type(rebuild: Rebuild, ruling: Ruling, column: SeedColumn, is_kept: bool) -> None:
    """`column_types` apply when the table is made, so a kept table meets them only at a full refresh."""
    was, type = (
        as_mapping(config.get("column_types")).get(column.name) for config in (rebuild.old_config, rebuild.config)
    )
    if not type or (type == was and is_kept):
        return
    label, problem = rebuild.new.label, None
    if kind_of(type) is None and (meant := misspelling_of(type.lower(), _TYPES)):
        problem = f"its column {column.name} has the type {type}, a slip for {meant}"
    elif holds_words(column.type) and not takes(rebuild.adapter, type, column.type):
        problem = f"its column {column.name} holds words, and has the type {type}"
    if problem and is_kept:
        ruling.warnings.append(f"The next full refresh of {label} will fail: {problem}.")
    elif problem:
        ruling.fail(problem, "Correct the value, or its `column_types`.", column.name)
    elif type != was and column.type and family_of(type) not in (TEXT, family_of(column.type)):
        ruling.warnings.append(f"Whether the values of {label}.{column.name} can be read as {type} was not checked.")


def _load_into(rebuild: Rebuild, ruling: Ruling, stored: list[str], header: list[str], file: SeedDigest) -> None:
    by_position = rebuild.adapter.loads_seeds_by_position and rebuild.config.get("fast") is not False
    if by_position and len(header) != len(stored):
        message = f"its next load fails, as its file has {len(header)} columns and its table {len(stored)}"
        ruling.fail(message, _FULL_REFRESH)
        return
    if not by_position and (added := [name for name in header if name not in stored]):
        ruling.fail(f"its next load fails, as its table lacks {some(added, 3)}", _FULL_REFRESH)
        return
    stored_types = rebuild.before.types if rebuild.before else {}
    for name, source, column in zip(stored if by_position else header, header, file.columns, strict=False):
        if name != source and name in header:
            ruling.changed[name] = f"gets the values of {source}, as the file is loaded by position"
        if holds_words(column.type) and not takes(rebuild.adapter, stored_types.get(name), column.type):
            message = f"its next load fails, as {name} is {for_people(stored_types[name])} in its table, and gets words"
            ruling.fail(message, f"Correct the value. Else: {_FULL_REFRESH}", name)
