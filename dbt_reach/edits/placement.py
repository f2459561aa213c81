"""Where the head's nodes will be in production, although CI compiled them for another target."""

import re
from collections import defaultdict
from functools import cached_property

from dbt_reach.core.graph import Name
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import naming_macros

_QUALIFIED = re.compile(r"""\b(\w+)(["`\]]?\.["`\[]?)(?=(\w+))""")

_Folder = tuple[str, ...]
"""A location less its last part."""


class Placement:
    def __init__(self, base: Project, head: Project) -> None:
        self.base, self.head = base, head
        old, new = naming_macros(base), naming_macros(head)
        self.edited_rules = {id for id in old | new if old.get(id) != new.get(id)}
        """The `generate_*_name` macros, and their helpers, that differ."""

    @cached_property
    def _comparable(self) -> list[str]:
        """The built nodes whose place the pull request did not configure anew."""
        both = (id for id in self.head.locations if id in self.base.locations and not id.startswith("source."))
        nodes = ((id, self.base.nodes[id], self.head.nodes[id]) for id in both)
        return [
            id
            for id, old, new in nodes
            if not new.deferred and (old.raw_config == new.raw_config or _configured(old) == _configured(new))
        ]

    @cached_property
    def _retargeted(self) -> dict[_Folder, set[_Folder]]:
        """Where this target builds what production has in each schema. One model leaving alone is no new target."""
        moves = {id: (self.base.locations[id][:-1], self.head.locations[id][:-1]) for id in self._comparable}
        left = [id for id, (old, new) in moves.items() if old != new]
        models = [id for id in moves if id.startswith("model.")]
        # New naming rules may move any model, but on production's target they will hardly move them all.
        if (len(left) == 1 and len(models) > 1) or (self.edited_rules and not set(models) <= set(left)):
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
        comparable = set(self._comparable)
        folders = {_configured(self.base.nodes[id])[:2]: self.base.locations[id][:-1] for id in self._samples}
        places = {}
        for id, location in self.head.locations.items():
            old = self.base.locations.get(id)
            folder, table = location[:-1], location[-1]
            if old == location or (old and self.head.nodes[id].deferred):
                places[id] = old or location
            elif id.startswith("source."):
                places[id] = old if old and self._source_follows_target(id) else location
            elif old and id in comparable:
                follows = old[:-1] in self._retargeted
                places[id] = (*(old[:-1] if follows else folder), old[-1] if self._aliases_follow_target else table)
            elif self._retargeted:
                configured = _configured(self.head.nodes[id])[:2]
                stays = old and configured == _configured(self.base.nodes[id])[:2]
                places[id] = (*(old[:-1] if old and stays else folders.get(configured, folder)), table)
            else:
                places[id] = location
        return places

    @property
    def _samples(self) -> list[str]:
        """One built node from each of production's schemas."""
        built = (id for id in self.base.locations if not id.startswith("source."))
        return list({self.base.locations[id][:-1]: id for id in built}.values())

    def _source_follows_target(self, id: str) -> bool:
        before, after = self.base.nodes[id], self.head.nodes[id]
        old, new = self.base.locations[id], self.head.locations[id]
        if old[-1] != new[-1]:
            return False
        written = (after.unrendered_database, after.unrendered_schema)
        by_environment = re.search(r"target[.\[]|env_var", f"{written}")
        if by_environment and written == (before.unrendered_database, before.unrendered_schema):
            return True
        moves = [(a, b) for a, others in self._retargeted.items() for b in others]
        # Each part is as it was, or went where the same part of the models' names went.
        return len(old) == len(new) and all(
            was == now or any(a[part] == was and b[part] == now for a, b in moves if len(a) == len(b) == len(old) - 1)
            for part, (was, now) in enumerate(zip(old[:-1], new[:-1], strict=True))
        )

    @cached_property
    def occupants(self) -> dict[Name, str]:
        """The head node that builds each table of production."""
        return {location: id for id, location in self.production.items() if not id.startswith("source.")}

    @cached_property
    def renamed(self) -> dict[str, str]:
        """New ids that take over the table of an id that is gone, with that old id."""
        gone = (id for id in self.base.locations if id not in self.head.nodes and not id.startswith("source."))
        heirs = {id: self.occupants.get(self.base.locations[id]) for id in gone}
        return {new: old for old, new in heirs.items() if new and new not in self.base.nodes}

    def in_production_names(self, sql: str, ids: list[str]) -> str:
        """Head SQL with these nodes' tables named as the base names them."""
        names = {}
        for id in ids:
            old, new = self.base.nodes.get(self.renamed.get(id, id)), self.head.nodes[id]
            if not (old and old.relation_name and new.relation_name) or old.relation_name == new.relation_name:
                continue
            # Columns may be qualified by the table's last name, so that must stay.
            locations = (self.base.locations.get(old.unique_id, ("",)), self.head.locations.get(id, ("",)))
            if locations[0][-1] == locations[1][-1] or (self._aliases_follow_target and not id.startswith("source.")):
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


def _configured(node: Node) -> tuple[str | None, ...]:
    config = node.config
    return (
        config.get("database") or None,
        config.get("schema") or config.get("target_schema") or None,
        config.get("alias") or None,
    )
