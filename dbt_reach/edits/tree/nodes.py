"""Puts edited, new and removed files into production's nodes. Their refs and config are worked out later."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

import msgspec
from msgspec import Raw

from dbt_reach.dbt.artifacts import Checksum, DependsOn, Node, as_list, as_mapping
from dbt_reach.dbt.checkout import checksum_of, fqn, posix
from dbt_reach.dbt.project import PROJECT_FILE, Project
from dbt_reach.dbt.templates import naming_macros
from dbt_reach.edits.tree.files import NeedsDbt, Tree
from dbt_reach.jinja.mentions import Mentions
from dbt_reach.jinja.project_file import read_yaml
from dbt_reach.jinja.source_files import IGNORE_FILE, YAML

_SUFFIXES = {"model": ".sql", "test": ".sql", "analysis": ".sql", "seed": ".csv"}
_NO_CONFIG = {"name", "description", "columns", "tests", "data_tests"}
"""The keys of a YAML entry that leave a node's config as its folder has it."""
_READS_THE_NODE = re.compile(r"\bnode(\[|\.(?!resource_type\b))")
_LARGEST_SUMMED_SEED = 1024 * 1024


class NodeFiles:
    def __init__(self, base: Project, tree: Tree) -> None:
        self._base, self._tree = base, tree
        self.nodes = {id: _uncompiled(node) for id, node in base.manifest.nodes.items()}
        self.by_file: defaultdict[str, list[Node]] = defaultdict(list)
        for node in base.manifest.nodes.values():
            if node.package_name == base.name:
                self.by_file[posix(node.original_file_path or "")].append(node)

    def apply(self, path: str) -> None:
        """Raises `NeedsDbt`."""
        kind, olds = self._tree.kind_of(path), self.by_file.get(path, [])
        if not path.endswith(_SUFFIXES.get(kind, "/")):
            raise NeedsDbt(f"{path} was edited")
        if kind == "analysis":
            self._analysis(path, olds)
        elif self._tree.is_new(path):
            self._add(path, kind)
        elif len(olds) != 1:
            raise NeedsDbt(f"{path} was edited, and is disabled in production")
        elif path in self._tree.kinds:
            self.nodes[olds[0].unique_id] = self._with_file(self.nodes[olds[0].unique_id], path)
        else:
            self._remove(olds[0])

    def _with_file(self, node: Node, path: str) -> Node:
        data = self._tree.read(path)
        checksum = Checksum("sha256", checksum_of(data))
        if node.resource_type != "seed":
            return msgspec.structs.replace(node, raw_code=self._tree.text(path), raw_sql=None, checksum=checksum)
        is_summed = len(data) <= _LARGEST_SUMMED_SEED
        return msgspec.structs.replace(node, checksum=checksum if is_summed else Checksum("path", path))

    def _analysis(self, path: str, olds: list[Node]) -> None:
        name, package = PurePosixPath(path).stem, self._base.name
        for old in olds:
            del self.nodes[old.unique_id]
        if path in self._tree.kinds:
            node = Node(f"analysis.{package}.{name}", "analysis", name, package, original_file_path=path)
            self.nodes[node.unique_id] = self._with_file(node, path)

    def _remove(self, old: Node) -> None:
        """dbt drops the tests of a model that is gone."""
        manifest = self._base.manifest
        if old.version not in (None, ""):
            raise NeedsDbt(f"a version of {old.name} was deleted")
        for section in (manifest.exposures, manifest.semantic_models, manifest.unit_tests, manifest.functions):
            for id, item in (section or {}).items():
                if old.unique_id in as_list(as_mapping(item.get("depends_on")).get("nodes")):
                    raise NeedsDbt(f"{old.label} was deleted, and {id} depends on it")
        del self.nodes[old.unique_id]
        for id, node in list(self.nodes.items()):
            if node.resource_type == "test" and old.unique_id in node.parents:
                del self.nodes[id]

    def _add(self, path: str, kind: str) -> None:
        name = PurePosixPath(path).stem
        if any(node.name == name for node in self._base.nodes.values() if node.resource_type != "source"):
            raise NeedsDbt(f"{path} is new, and its name is taken")
        if IGNORE_FILE in self._tree.kinds or self._is_named_in_yaml(name):
            raise NeedsDbt(f"{path} is new, and other files may configure it")
        sibling = self._plain_sibling(path, kind)
        relation_name = sibling.relation_name and name.join(sibling.relation_name.rsplit(sibling.name, 1))
        node = Node(
            unique_id=f"{kind}.{self._base.name}.{name}",
            resource_type=kind,
            name=name,
            alias=name,
            package_name=sibling.package_name,
            fqn=Raw(msgspec.json.encode([*fqn(sibling)[:-1], name])),
            database=sibling.database,
            schema=sibling.schema,
            relation_name=relation_name,
            path=PurePosixPath(posix(sibling.path or path)).with_stem(name).as_posix(),
            original_file_path=path,
            language=sibling.language,
            depends_on=DependsOn((), ()),
            access=sibling.access,
            raw_config=sibling.raw_config,
            unrendered_config=sibling.unrendered_config,
            raw_meta=sibling.raw_meta,
            raw_tags=sibling.raw_tags,
        )
        if node.unique_id in self.nodes:
            raise NeedsDbt(f"two new files are called {name}")
        self.nodes[node.unique_id] = self._with_file(node, path)

    def _is_named_in_yaml(self, name: str) -> bool:
        word = re.compile(rf"\b{re.escape(name)}\b".encode())
        return any(word.search(self._tree.read(path)) for path in self._tree.kinds if path.endswith(YAML))

    def _plain_sibling(self, path: str, kind: str) -> Node:
        """A node in the same folder that shows the folder's config, since nothing else configures it."""
        folder, mentions = PurePosixPath(path).parent, Mentions(self._base)
        naming = " ".join(word for words in naming_macros(self._base).values() for word in words)
        settings = self._tree.text(PROJECT_FILE)
        for file, nodes in () if _READS_THE_NODE.search(naming) else self.by_file.items():
            node = nodes[0]
            if PurePosixPath(file).parent != folder or PurePosixPath(file).suffix != _SUFFIXES[kind]:
                continue
            if node.resource_type != kind or node.alias != node.name or "config" in mentions.of(node).words:
                continue
            if not re.search(rf"\b{re.escape(node.name)}\W*:", settings) and not self._has_config_in_yaml(node):
                return node
        raise NeedsDbt(f"{path} is new, and no file beside it shows what its folder configures")

    def _has_config_in_yaml(self, node: Node) -> bool:
        if not node.patch_path:
            return False
        path = posix(node.patch_path)
        if path not in self._tree.kinds:
            return True
        entries = map(as_mapping, as_list(read_yaml(self._tree.folder / path).get(f"{node.resource_type}s")))
        return any(entry.get("name") == node.name and not entry.keys() <= _NO_CONFIG for entry in entries)


def _uncompiled(node: Node) -> Node:
    """Production's SQL must not pass for the tree's. A Python model is never rendered, and keeps its code."""
    return msgspec.structs.replace(node, compiled_code=None, compiled_sql=None) if node.sql else node
