"""Where the head's nodes will be in production, although CI compiled them for another target."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from dbt_reach.core.graph import Name
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import naming_macros

_QUALIFIED = re.compile(r"""\b(\w+)(["`\]]?\.["`\[]?)(?=(\w+))""")

_Folder = tuple[str, ...]
"""A location less its last part."""


class _Configured(NamedTuple):
    """Where a node's config asks for it to be built, before the target has its say."""

    folder: tuple[str | None, str | None]
    """The database and the schema."""
    alias: str | None


class Placement:
    def __init__(self, base: Project, head: Project) -> None:
        self.base, self.head = base, head
        old, new = naming_macros(base), naming_macros(head)
        self.edited_rules = {id for id in old | new if old.get(id) != new.get(id)}
        """The `generate_*_name` macros, and their helpers, that differ."""

    @cached_property
    def _comparable(self) -> dict[str, None]:
        """The built nodes whose place the pull request did not configure anew, in order."""
        found: dict[str, None] = {}
        for id in self.head.locations:
            if id not in self.base.locations or id.startswith("source."):
                continue
            old, new = self.base.nodes[id], self.head.nodes[id]
            if not new.deferred and (old.raw_config == new.raw_config or _configured(old) == _configured(new)):
                found[id] = None
        return found

    @cached_property
    def _retargeted(self) -> dict[_Folder, set[_Folder]]:
        """Where this target builds what production has in each schema. One model leaving alone is no new target."""
        moves = {id: (self.base.locations[id][:-1], self.head.locations[id][:-1]) for id in self._comparable}
        left = [id for id, (old, new) in moves.items() if old != new]
        models = [id for id in moves if id.startswith("model.")]
        if len(left) == 1 and len(models) > 1:
            return {}
        # New naming rules may move any model, but on production's target they will hardly move them all.
        if self.edited_rules and not set(models) <= set(left):
            return {}
        went = defaultdict(set)
        for id in left:
            went[moves[id][0]].add(moves[id][1])
        return dict(went)

    @property
    def is_other_target(self) -> bool:
        return bool(self._retargeted) or self._aliases_follow_target

    @cached_property
    def _aliases_follow_target(self) -> bool:
        """A project can prefix every table's name outside production."""
        names = [(self.base.locations[id][-1], self.head.locations[id][-1]) for id in self._comparable]
        return len(names) > 1 and not self.edited_rules and all(old != new for old, new in names)

    @cached_property
    def production(self) -> dict[str, Name]:
        """Each head node's table, once merged."""
        return {id: self._place(id, location) for id, location in self.head.locations.items()}

    def _place(self, id: str, location: Name) -> Name:
        old = self.base.locations.get(id)
        if old and (old == location or self.head.nodes[id].deferred):
            return old
        if id.startswith("source."):
            return old if old and self._source_follows_target(id) else location
        folder, table = location[:-1], location[-1]
        if old and id in self._comparable:
            if old[:-1] in self._retargeted:
                folder = old[:-1]
            if self._aliases_follow_target:
                table = old[-1]
        elif self._retargeted:
            # It is new, or is configured anew: it goes where production has the nodes that are configured alike.
            configured = _configured(self.head.nodes[id]).folder
            if old and configured == _configured(self.base.nodes[id]).folder:
                folder = old[:-1]
            else:
                folder = self._folders.get(configured, folder)
        return (*folder, table)

    @cached_property
    def _folders(self) -> dict[tuple[str | None, str | None], _Folder]:
        """Production's schemas, by the database and schema that one node in each is configured with."""
        samples = {location[:-1]: id for id, location in self.base.locations.items() if not id.startswith("source.")}
        return {_configured(self.base.nodes[id]).folder: folder for folder, id in samples.items()}

    def _source_follows_target(self, id: str) -> bool:
        before, after = self.base.nodes[id], self.head.nodes[id]
        old, new = self.base.locations[id], self.head.locations[id]
        if old[-1] != new[-1]:
            return False
        written = (after.unrendered_database, after.unrendered_schema)
        by_environment = re.search(r"target[.\[]|env_var", f"{written}")
        if by_environment and written == (before.unrendered_database, before.unrendered_schema):
            return True
        if len(old) != len(new):
            return False
        return all(self._went_with_models(old[:-1], new[:-1], part) for part in range(len(old) - 1))

    def _went_with_models(self, old: _Folder, new: _Folder, part: int) -> bool:
        """Whether one part of a name is as it was, or went where the same part of the models' names went."""
        if old[part] == new[part]:
            return True
        for origin, others in self._retargeted.items():
            for other in others:
                if len(origin) == len(other) == len(old) and (origin[part], other[part]) == (old[part], new[part]):
                    return True
        return False

    @cached_property
    def occupants(self) -> dict[Name, str]:
        """The head node that builds each table of production."""
        return {location: id for id, location in self.production.items() if not id.startswith("source.")}

    @cached_property
    def renamed(self) -> dict[str, str]:
        """New ids that take over the table of an id that is gone, with that old id."""
        gone = (id for id in self.base.locations if id not in self.head.nodes and not id.startswith("source."))
        takers = {id: self.occupants.get(self.base.locations[id]) for id in gone}
        return {new: old for old, new in takers.items() if new and new not in self.base.nodes}

    @cached_property
    def heirs(self) -> dict[str, str]:
        """The same pairs, by the old id."""
        return {old: new for new, old in self.renamed.items()}

    def in_production_names(self, sql: str, ids: list[str]) -> str:
        """Head SQL with these nodes' tables named as the base names them: `pr_7.orders` as `analytics.orders`."""
        names = {}
        for id in ids:
            old, new = self.base.nodes.get(self.renamed.get(id, id)), self.head.nodes[id]
            if not old or not old.relation_name or not new.relation_name or old.relation_name == new.relation_name:
                continue
            # Columns may be qualified by the table's last name, so that must stay.
            keeps_name = self.base.locations.get(old.unique_id, ())[-1:] == self.head.locations.get(id, ())[-1:]
            if keeps_name or (self._aliases_follow_target and not id.startswith("source.")):
                names[new.relation_name] = old.relation_name
        ordered = sorted(names, key=len, reverse=True)
        for index, name in enumerate(ordered):  # in two steps, as one node's new name can be another's old one
            sql = sql.replace(name, f"\0{index}\0")
        for index, name in enumerate(ordered):
            sql = sql.replace(f"\0{index}\0", names[name])
        return sql

    def in_production_schemas(self, sql: str, base_sql: str) -> str:
        """Head SQL with what it names in the target's schemas, such as a function, named as the base's SQL does."""
        origins: defaultdict[str, list[str]] = defaultdict(list)
        for old, others in self._retargeted.items():
            for new in filter(None, others):
                origins[new[-1]] += old[-1:]
        known = {(schema.lower(), name): schema for schema, _, name in _QUALIFIED.findall(base_sql)}

        def rewritten(match: re.Match[str]) -> str:
            schema, dot, name = match.groups()
            found = (known.get((old, name)) for old in origins.get(schema.lower(), ()))
            return next(filter(None, found), schema) + dot

        return _QUALIFIED.sub(rewritten, sql) if origins else sql


def _configured(node: Node) -> _Configured:
    config = node.config
    schema = config.get("schema") or config.get("target_schema")
    return _Configured((config.get("database") or None, schema or None), config.get("alias") or None)
