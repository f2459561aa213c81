"""What a node's Jinja and the macros that it calls say about its compiled SQL."""

import re
from collections.abc import Iterable

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project

_LISTS_COLUMNS = re.compile(
    r"get_columns_in_relation|get_filtered_columns_in_relation|get_columns_in_query|union_relations|\bstar\s*\("
)
_VAR = re.compile(r"\b(env_)?var\s*\(")
_IMPLICIT = re.compile(
    r"generate_(database|schema|alias)_name|ref|source|config|var|materialization_\w+|get_incremental_\w+_sql|snapshot_\w+_strategy"
)
NAMING = re.compile(r"generate_(database|schema|alias)_name")


def is_built_in(macro_id: str, project: Project) -> bool:
    """dbt's own macros differ between its versions and engines without meaning anything else."""
    adapter = project.manifest.metadata.adapter_type
    return macro_id.split(".")[1] in ("dbt", f"dbt_{adapter}", "dbt_postgres", "dbt_spark")


def plain_name(macro_id: str) -> str:
    """Without its package, and without the adapter that `dispatch` puts in front."""
    return macro_id.rpartition(".")[2].rpartition("__")[2]


def is_implicit(macro_id: str) -> bool:
    """Whether dbt finds the macro by its name when it builds, so that no node lists it."""
    return bool(_IMPLICIT.fullmatch(plain_name(macro_id)))


def closure(project: Project, macro_ids: Iterable[str]) -> dict[str, str]:
    """The text of these macros and of all that they call, less dbt's own."""
    macros, found, pending = project.manifest.macros or {}, {}, list(macro_ids)
    while pending:
        id = pending.pop()
        if id not in found and id in macros and not is_built_in(id, project):
            found[id] = (macros[id].macro_sql or "").strip()
            pending += macros[id].macros
    return dict(sorted(found.items()))


def macros_of(project: Project, node: Node) -> dict[str, str]:
    return closure(project, node.macros)


def code_of(jinja: str | None) -> list[str]:
    """A macro's words, without layout or comments."""
    return re.sub(r"\{#.*?#\}", "", jinja or "", flags=re.DOTALL).split()


def naming_macros(project: Project) -> dict[str, list[str]]:
    """The project's own rules for where a model is built."""
    ids = (id for id in project.manifest.macros or () if NAMING.search(id))
    return {id: code_of(text) for id, text in closure(project, ids).items()}


def whole_text(project: Project, node: Node) -> str:
    return "\n".join([node.template, *macros_of(project, node).values()])


def same_source(base: Project, before: Node, head: Project, after: Node) -> bool:
    """Whether the file and its macros are as they were. Its vars may not be: a manifest does not record them."""
    return same_lines(whole_text(base, before), whole_text(head, after))


def same_lines(one: str, other: str) -> bool:
    """A checkout on Windows has other line ends, and Fusion keeps the blank lines around a file."""
    return one == other or one.strip().splitlines() == other.strip().splitlines()


def uses_vars(project: Project, node: Node) -> bool:
    return bool(_VAR.search(whole_text(project, node)))


def generated_columns(project: Project, node: Node, lost: Iterable[str]) -> dict[str, bool]:
    """Of the columns that its parents lost, those that a macro put in its SQL by asking the warehouse.

    Compiled against the old tables, the SQL still lists them; a real build would not. True: the column goes. False: the
    macro has its own list of columns, and fills in a null.
    """
    macros = "\n".join(macros_of(project, node).values())
    if not _LISTS_COLUMNS.search(node.template + macros):
        return {}
    in_file, in_macros = words_of(node.template), words_of(macros)
    generated = {}
    for name in map(str.lower, lost):
        if "fill_staging_columns" in in_file and name in in_macros:
            generated[name] = False
        elif name not in in_file:
            generated[name] = True
    return generated


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def lists_columns(project: Project, node: Node) -> bool:
    return bool(_LISTS_COLUMNS.search(whole_text(project, node)))
