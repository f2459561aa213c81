"""Compares a seed: by its file where the checkout has it, else by its checksum."""

from collections.abc import Mapping

from dbt_reach.core.column_types import INTEGER, TEXT, family_of, holds_words, kind_of
from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import ROWS
from dbt_reach.core.phrases import count
from dbt_reach.dbt.adapters import adapter_of
from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.dbt.checkout import checkout_of, checksum_of, digest_of, file_of, is_unsummed, seed_file
from dbt_reach.dbt.hooks import writing_hooks
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.seeds import SeedColumn, SeedDigest
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.edit import Edit, TableEdit

_OTHER_DATA = "has other data"


def seed_edit(comparison: Comparison, old: Node, new: Node) -> Edit | None:
    head = comparison.head
    other_loading = not comparison.same_storage(old, new)
    other_data = _has_other_data(comparison, old, new)
    if not other_loading and not other_data:
        return _schema_edit(comparison, old, new)
    edit = Edit(old, new, contents=_OTHER_DATA if other_data else "is loaded with other settings")
    if after := _digest(head, new):
        # Other settings, or a hook, can make anything of the file's values.
        is_its_file = not other_loading and not writing_hooks(head, new)
        before = _production_digest(comparison, old, new) if is_its_file else None
        edit.table = _table_edit(comparison, old, new, before, after)
    return edit


def _has_other_data(comparison: Comparison, old: Node, new: Node) -> bool:
    """A large seed has no checksum in the manifest, so its file is all that there is to go by."""
    if not is_unsummed(old) or not is_unsummed(new):
        return old.checksum != new.checksum
    base, head = comparison.base, comparison.head
    if stored := base.seed_digests.get(old.unique_id):
        data = seed_file(head, new)
        return data is not None and checksum_of(data) != stored.checksum
    listed = base.catalog_types(old.unique_id)
    digest = _digest(head, new) if listed else None
    return bool(listed and digest and listed.keys() != _by_name(base, old, digest).keys())


def _schema_edit(comparison: Comparison, old: Node, new: Node) -> Edit | None:
    """For a seed whose file is as it was."""
    if comparison.catalogs_differ(old, new):
        return Edit(old, new)
    if old.raw_config == new.raw_config or _column_types(old) == _column_types(new):
        return None
    if digest := _digest(comparison.head, new):
        return Edit(old, new, table=_table_edit(comparison, old, new, digest, digest))
    return Edit(old, new, table=_retyped(comparison, old, new))


def _digest(project: Project, seed: Node) -> SeedDigest | None:
    data = seed_file(project, seed)
    return digest_of(seed, data) if data else None


def _retyped(comparison: Comparison, old: Node, new: Node) -> TableEdit | None:
    """By production's catalog, with no file at hand. None where a type is left to be inferred."""
    listed, dialect = comparison.base.catalog_types(old.unique_id), comparison.head.dialect
    before, after = _column_types(old), _column_types(new)
    if not listed or before.keys() - after.keys():
        return None
    edited = {name.lower(): type for name, type in after.items() if type != before.get(name)}
    types = {name: _unless_same(dialect, type, edited.get(name.lower())) for name, type in listed.items()}
    return TableEdit(types, {})


def _unless_same(dialect: Dialect, listed: str | None, configured: str | None) -> str | None:
    """`float` is what PostgreSQL's catalog calls `double precision`."""
    return configured if not listed or dialect.types_differ(listed, configured) else listed


def new_seed(head: Project, seed: Node) -> Edit:
    digest = _digest(head, seed)
    if digest is None:
        return Edit(None, seed)
    types = {name: _configured(seed, column) or column.type for name, column in _by_name(head, seed, digest).items()}
    return Edit(None, seed, table=TableEdit(types, {}, digest))


def unseen_seeds(base: Project, head: Project) -> list[str]:
    """The names of the large seeds whose rows cannot be compared."""
    large = (seed for seed in head.relations.values() if seed.resource_type == "seed" and is_unsummed(seed))
    return [seed.label for seed in large if seed.unique_id not in base.seed_digests or not _has_file(head, seed)]


def unique_columns(project: Project, seed: Node, digest: SeedDigest) -> set[str]:
    """Our names for the columns that its file proves unique in its table."""
    if writing_hooks(project, seed):
        return set()
    columns = _by_name(project, seed, digest)
    return {name for name, column in columns.items() if column.unique and _keeps_values(seed, column)}


def _keeps_values(seed: Node, column: SeedColumn) -> bool:
    """A configured type may round or cut them."""
    configured = _configured(seed, column)
    return configured is None or kind_of(configured) == TEXT or kind_of(configured) == column.type == INTEGER


def _has_file(project: Project, seed: Node) -> bool:
    folder = checkout_of(project)
    return folder is not None and file_of(project, seed, folder).is_file()


def _production_digest(comparison: Comparison, old: Node, new: Node) -> SeedDigest | None:
    """From the dbt snapshot, else from git."""
    if stored := comparison.base.seed_digests.get(old.unique_id):
        return stored
    from dbt_reach.edits.seed_history import earlier_version

    head = comparison.head
    folder = checkout_of(head)
    if folder is None or old.checksum is None or is_unsummed(old):
        return None
    data = earlier_version(file_of(head, new, folder), old.checksum.checksum or "")
    return digest_of(old, data) if data else None


def _table_edit(
    comparison: Comparison, old: Node, new: Node, before: SeedDigest | None, after: SeedDigest
) -> TableEdit:
    """Without `before`, only its header is known, and every value may differ."""
    old_columns = _by_name(comparison.base, old, before) if before else {}
    new_columns = _by_name(comparison.head, new, after)
    listed = comparison.base.catalog_types(old.unique_id) or {}
    types = {
        name: _type(comparison.head.dialect, old, new, old_columns.get(name), column, listed.get(name))
        for name, column in new_columns.items()
    }
    differs = _differences(before, old_columns, after, new_columns)
    for name, column in new_columns.items():
        # What dbt infers, where a type is no longer configured, is not always known here.
        if _configured(old, column) and not _configured(new, column):
            differs.setdefault(name, "has its type inferred from the data")
    return TableEdit(types, differs, after, before)


def _differences(
    before: SeedDigest | None, old: Mapping[str, SeedColumn], after: SeedDigest, new: Mapping[str, SeedColumn]
) -> dict[str, str]:
    if before is None:
        return {ROWS: _OTHER_DATA}
    if before.rows != after.rows:
        rows = count(abs(after.rows - before.rows), "row")
        return {ROWS: f"gains {rows}" if after.rows > before.rows else f"loses {rows}"}
    if before.digest == after.digest:
        return {}
    # Row for row, the columns whose digests agree hold what they did.
    return {name: "has other values" for name in new if name in old and old[name].digest != new[name].digest}


def _type(
    dialect: Dialect, old: Node, new: Node, was: SeedColumn | None, column: SeedColumn, listed: str | None
) -> str | None:
    configured = _configured(new, column)
    if configured != _configured(old, column):
        return _unless_same(dialect, listed, configured) if configured else column.type
    if configured or not listed:
        return listed or configured or column.type
    gains_words = holds_words(column.type) and family_of(listed) not in (TEXT, None)
    is_inferred_anew = was is not None and was.type and column.type and family_of(was.type) != family_of(column.type)
    return column.type if gains_words or is_inferred_anew else listed


def _by_name(project: Project, seed: Node, digest: SeedDigest) -> dict[str, SeedColumn]:
    """Under our names for the columns that dbt makes of its header."""
    quoted = seed.config.get("quote_columns")
    if quoted is None:
        quoted = adapter_of(project).quotes_seed_columns
    return {project.dialect.written(column.name, bool(quoted)): column for column in digest.columns}


def _configured(seed: Node, column: SeedColumn) -> str | None:
    return _column_types(seed).get(column.name)


def _column_types(seed: Node) -> dict[str, str]:
    return as_mapping(seed.config.get("column_types"))
