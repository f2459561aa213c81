"""Makes the head by applying a working tree's edits to production's manifest, where those edits are simple."""

import re
from dataclasses import replace

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.artifacts import Macro, as_list, as_mapping
from dbt_reach.dbt.checkout import posix
from dbt_reach.dbt.project import PROJECT_FILE, Project
from dbt_reach.dbt.templates import NAMING, closure, is_implicit, plain_name
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render_inputs import BothInputs
from dbt_reach.edits.tree.files import NeedsDbt, Tree
from dbt_reach.edits.tree.macros import edited_macros, syntax_error
from dbt_reach.edits.tree.nodes import NodeFiles
from dbt_reach.edits.tree.reparse import reparsed
from dbt_reach.jinja.mentions import ANY_VAR, words_of
from dbt_reach.jinja.project_file import VARS_FILE, read_yaml
from dbt_reach.jinja.source_files import YAML, has_outline, source_files


def head_without_dbt(base: Project, tree: Tree) -> Project:
    """What `dbt parse` would give on production's target. Raises `NeedsDbt`."""
    files, macro_files = NodeFiles(base, tree), []
    for path in tree.edited:
        if tree.kind_of(path) == "package":
            raise NeedsDbt(f"{path}, of a local package, was edited")
        if has_outline(path):
            _require_only_prose(base, tree, path)
        elif _holds_macros(tree, path):
            macro_files.append(path)
        else:
            files.apply(path)

    macros = edited_macros(base, tree, macro_files) if macro_files else base.manifest.macros or {}
    metadata = msgspec.structs.replace(base.manifest.metadata, invocation_id=None)
    manifest = msgspec.structs.replace(base.manifest, metadata=metadata, nodes=files.nodes, macros=macros)
    head = Project(manifest, None, base.dialect, str(tree.folder), folder=tree.folder)
    inputs = BothInputs(base, head)
    _require_only_templates_use(base, tree, files, inputs, macros)
    _require_sound_macros(head, tree, macro_files)
    nodes = {node.unique_id: node for node in reparsed(Placement(base, head), inputs)}
    return replace(head, manifest=msgspec.structs.replace(manifest, nodes=files.nodes | nodes))


def _holds_macros(tree: Tree, path: str) -> bool:
    kind = tree.kind_of(path)
    return path.endswith(".sql") and (kind == "macro" or (kind == "test" and "/generic/" in path))


def _require_only_prose(base: Project, tree: Tree, path: str) -> None:
    if not tree.has_same_outline(path):
        raise NeedsDbt(f"{path} was edited")
    if not path.endswith(YAML) or path in (PROJECT_FILE, VARS_FILE):
        return
    described = read_yaml(tree.folder / path) if path in tree.kinds else {}
    entries = (entry for key in ("models", "seeds", "snapshots") for entry in as_list(described.get(key)))
    names = [as_mapping(entry).get("name") for entry in entries]
    for node in base.manifest.nodes.values():
        described_in = posix(node.patch_path or "")
        # Under a contract, a column that is merely listed is promised.
        if (described_in == path or node.name in names) and as_mapping(node.config.get("contract")).get("enforced"):
            raise NeedsDbt(f"{path} was edited, and holds a contract")
        if node.name in names and (names.count(node.name) > 1 or described_in not in ("", path)):
            raise NeedsDbt(f"{node.name} may be described twice")


def _require_only_templates_use(
    base: Project, tree: Tree, files: NodeFiles, inputs: BothInputs, macros: dict[str, Macro]
) -> None:
    """An edited var or macro may also name a table, fill in YAML, or enable a model that production has disabled."""
    before = base.manifest.macros or {}
    edited = {id for id in before.keys() | macros.keys() if _source(before.get(id)) != _source(macros.get(id))}
    vars = inputs.edited_vars or frozenset()
    vars |= inputs.vars_reading(vars)
    if not edited and not vars:
        return
    implicit = closure(base, (id for id in before if NAMING.search(id)))
    if rule := next((id for id in sorted(edited) if id in implicit or is_implicit(id)), None):
        raise NeedsDbt(f"the macro {plain_name(rule)}, which dbt calls by itself, was edited")

    names = _with_their_users(vars.union(map(plain_name, edited)), macros)
    disabled = [path for path, kind in tree.kinds.items() if kind in ("model", "snapshot", "test")]
    disabled = [path for path in disabled if path.endswith(".sql") and path not in files.by_file]
    for path in disabled:
        if not tree.is_new(path) and not _holds_macros(tree, path) and not names.isdisjoint(words_of(tree.text(path))):
            raise NeedsDbt(f"{path} is disabled in production, and uses something that was edited")
    if vars:
        _require_vars_only_in_templates(base, tree, vars, list(implicit.values()))


def _require_vars_only_in_templates(base: Project, tree: Tree, vars: frozenset[str], naming: list[str]) -> None:
    texts = [*naming, *(tree.text(path) for path in tree.kinds if path.endswith(YAML) and path != PROJECT_FILE)]
    texts.append(str({key: value for key, value in tree.project_file.settings.items() if key != "vars"}))
    installed = tree.project_file.installed_packages
    packages = {node.package_name for node in base.nodes.values()} - {base.name}
    if not packages <= {package.name for package in installed}:
        raise NeedsDbt("a var was edited, and the project's packages are not installed")
    for package in installed:
        paths = (path for path, kind in source_files(package).items() if kind in ("model", "snapshot", "project"))
        texts += [(package.folder / path).read_text(errors="replace") for path in paths]
    read = re.compile(rf"""\bvar\s*\(\s*\\?['"]({"|".join(map(re.escape, vars))})\\?['"]""")
    for text in texts:
        if found := read.search(text):
            raise NeedsDbt(f"var {found[1]} was edited, and YAML, a package or a naming macro reads it")
    if any(ANY_VAR in words_of(text) for text in naming):
        raise NeedsDbt("a var was edited, and a naming macro may read it")


def _with_their_users(names: frozenset[str], macros: dict[str, Macro]) -> frozenset[str]:
    """These vars and macros, and the macros that use them."""
    words = [(plain_name(id), words_of(macro.macro_sql or "")) for id, macro in macros.items()]
    while fresh := {name for name, used in words if not used.isdisjoint(names)} - names:
        names |= fresh
    return names


def _source(macro: Macro | None) -> str | None:
    return macro.macro_sql if macro else None


def _require_sound_macros(head: Project, tree: Tree, paths: list[str]) -> None:
    """A broken macro is reported as the models that it breaks. With none, dbt would still refuse to start."""
    for path in paths:
        error = syntax_error(tree.text(path))
        if error is None:
            continue
        in_file = {id for id, macro in (head.manifest.macros or {}).items() if macro.original_file_path == path}
        if not any(in_file.intersection(node.macros) for node in head.nodes.values()):
            raise ReachError(f"{path}, line {error.lineno}: its Jinja is broken ({error.message}). Correct it there.")
