"""Refuses inputs that cannot answer the question, where any report would only look like an answer."""

from dbt_reach.core.errors import ReachError
from dbt_reach.core.phrases import some
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.checkout import checkout_of, file_of, has_checksum
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import same_lines
from dbt_reach.files import store

_ONE_A_FILE = ("model", "seed")
"""The nodes whose checksum is that of their whole file."""


def require_answerable(base: Project, head: Project) -> None:
    """Raises `ReachError`, with the way out."""
    require_sql(base)
    require_two_compiles(base, head)
    require_current(head)


def sql_models(project: Project) -> list[Node]:
    """Not Python models, nor another project's, which are stubs with no code."""
    models = (node for node in project.relations.values() if node.resource_type == "model")
    return [model for model in models if model.template and model.language != "python"]


def require_sql(base: Project) -> None:
    """Production's manifest must be compiled. One with no SQL model at all has nothing to lack."""
    models = sql_models(base)
    if models and not any(model.sql for model in models):
        raise ReachError(
            f"{base.origin}: none of its models has compiled SQL, so there is nothing to compare with. "
            "`dbt parse` and `dbt ls` write such a manifest. Take production's from `dbt docs generate`."
        )


def require_two_compiles(base: Project, head: Project) -> None:
    """One run of dbt given twice shows no edit, whatever the pull request does."""
    invocation = base.manifest.metadata.invocation_id
    if not invocation or invocation != head.manifest.metadata.invocation_id or base.nodes.keys() != head.nodes.keys():
        return
    pairs = ((old, head.nodes[id]) for id, old in base.nodes.items())
    if all(old is new or _content(old) == _content(new) for old, new in pairs) and _same_rest(base, head):
        raise ReachError(
            f"{head.origin} and {base.origin} come from the same run of dbt ({invocation}), so no edit can show. "
            "Keep production's artifacts outside target/, then run `dbt compile` on the pull request."
        )


def _content(node: Node) -> tuple[object, ...]:
    """What a dbt snapshot keeps as the manifest had it."""
    source_docs = (node.description, node.documented_columns) if node.resource_type == "source" else None
    return node.checksum, node.template, node.sql, node.relation_name, node.config, node.depends_on, source_docs


def _same_rest(base: Project, head: Project) -> bool:
    old, new = base.manifest, head.manifest
    sections = ["exposures", "metrics", "semantic_models", "saved_queries", "functions", "groups"]
    if any((getattr(old, key) or {}) != (getattr(new, key) or {}) for key in sections):
        return False
    old_macros, new_macros = old.macros or {}, new.macros or {}
    if any(new_macros.get(id) != macro for id, macro in old_macros.items()):
        return False
    if base.extracted_at and not old.stored_prose:  # release 0.1 kept neither prose nor unit tests
        return True
    return old.unit_tests == new.unit_tests and old.prose_digest() == new.prose_digest()


def require_current(head: Project) -> None:
    """The manifest must be that of the files in its checkout, if that is at hand. Times play no part."""
    folder = checkout_of(head)
    if folder is None or head.origin == str(folder):  # `check` makes its head from those very files
        return
    differing, missing, found = [], [], 0
    for node in head.relations.values():
        if not _is_summed(head, node):
            continue
        path = file_of(head, node, folder)
        if not path.is_file():
            missing.append(node.original_file_path or "")
            continue
        found += 1
        if not _is_file_of(node, store.read(path)):
            differing.append(node.original_file_path or "")
    # A folder that merely lies around the manifest, and has none of its files, is some other project.
    if not found and not head.folder:
        return
    if stale := differing + missing:
        raise ReachError(
            f"{head.origin} was not made from the files now in {folder}: {some(stale, 3)} "
            f"{'was' if len(stale) == 1 else 'were'} edited or removed. Run `dbt compile` again."
        )


def _is_file_of(node: Node, data: bytes) -> bool:
    if node.template and same_lines(node.template, data.decode(errors="replace")):
        return True
    return node.checksum is not None and has_checksum(data, node.checksum.checksum)


def _is_summed(project: Project, node: Node) -> bool:
    is_own = node.resource_type in _ONE_A_FILE and node.package_name == project.name and bool(node.original_file_path)
    return is_own and node.checksum is not None and node.checksum.name == "sha256"
