"""Lay out a layered dbt project with hubs, and the edits that the four pull requests make to it."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import accumulate
from random import Random

from benchmarks.speed.workload.queries import NOUNS, Column, Query, Select, invent_columns

PACKAGE = "shop"
# (name prefix, folder, share of the models); a layer reads only the layers above it.
LAYERS = [
    ("stg", "staging", 0.25),
    ("int", "intermediate", 0.15),
    ("int", "intermediate", 0.10),
    ("int", "intermediate", 0.10),
    ("dim", "marts", 0.10),
    ("fct", "marts", 0.15),
    ("rpt", "reports", 0.15),
]


@dataclass(frozen=True)
class Node:
    name: str
    folder: str
    columns: list[Column]
    parents: list["Node"] = field(default_factory=list, repr=False)
    query: Query | None = None  # None for a source
    sql: str = ""

    @property
    def unique_id(self) -> str:
        return f"model.{PACKAGE}.{self.name}" if self.query else f"source.{PACKAGE}.raw.{self.name}"

    def as_table(self) -> Select:
        jinja = f"{{{{ ref('{self.name}') }}}}" if self.query else f"{{{{ source('raw', '{self.name}') }}}}"
        return Select(jinja, [Column(c.name, c.kind, frozenset({(self.unique_id, c.name)})) for c in self.columns])


@dataclass(frozen=True)
class Project:
    dialect: str
    nodes: list[Node]  # parents come before their children
    schema_prefix: str = "analytics"
    macro_body: str = "round({0} / 100.0, 2)"

    @property
    def models(self) -> list[Node]:
        return [node for node in self.nodes if node.query]

    def schema(self, node: Node) -> str:
        return f"{self.schema_prefix}_{node.folder}" if node.query else "raw"

    def stored(self, name: str) -> str:
        """The spelling under which the warehouse stores an unquoted name."""
        return name.upper() if self.dialect == "snowflake" else name


def write_model(rng: Random, dialect: str, name: str, folder: str, parents: list[Node], use_macro: bool) -> Node:
    style = rng.choices(["imports", "direct", "nested"], [60, 28, 12])[0]
    query = Query(rng, dialect, {c.name for parent in parents for c in parent.columns}, style)
    current, *others = [query.read(parent.as_table()) for parent in parents]
    roll = rng.random()
    if folder == "staging":
        current = query.rename(current)
    elif others and len(others) < 4 and roll < 0.12:
        current = query.union(current, others)
    elif len(others) == 1 and roll < 0.3:
        current = query.keep(current, others[0])
    elif others:
        sides = [query.aggregate(o, rng.randint(2, 6)) if rng.random() < 0.35 else o for o in others]
        current = query.join(current, sides)
    if rng.random() < 0.18:
        current = query.dedupe(current)
    for _ in range(0 if folder == "staging" else rng.choice([0, 1, 1, 2])):
        current = query.derive(current)
    if folder == "reports" and rng.random() < 0.5:
        current = query.aggregate(current, rng.randint(8, 20), rng.randint(1, 4))
    if rng.random() < 0.25:
        current = query.keep(current)
    if use_macro or not current.tail or current.star or not 15 <= len(current.columns) <= 80 or "union" in current.name:
        query.finish(current, use_macro)
    return Node(name, folder, query.steps[-1].columns, parents, query, query.render())


def build(count: int, dialect: str, seed: int) -> Project:
    rng = Random(seed)
    ends = [round(count * total) for total in accumulate(share for _, _, share in LAYERS)]
    with_macro = set(rng.sample(range(count), count // 5))
    sources: list[Node] = []
    models: list[Node] = []
    weights: list[float] = []
    for (prefix, folder, _), end in zip(LAYERS, ends, strict=True):
        above = len(models)
        cumulative = list(accumulate(weights))
        weights = [weight * 0.6 for weight in weights]  # nearer layers are read more often
        for number in range(above, end):
            name = f"{rng.choice(NOUNS)}_{rng.choice(NOUNS)}s_{number}"
            if folder == "staging":
                taken: set[str] = set()
                columns = invent_columns(rng, 0, taken, ["int", "num", "text", "time"])
                columns += invent_columns(rng, int(rng.triangular(11, 70, 11)), taken)
                sources.append(Node(name, "raw", columns))
                parents = sources[-1:]
            else:
                fan_in = rng.choices(range(1, 7), [20, 32, 24, 13, 7, 4])[0]
                parents = [
                    models[i] for i in dict.fromkeys(rng.choices(range(above), cum_weights=cumulative, k=fan_in))
                ]
            models.append(write_model(rng, dialect, f"{prefix}_{name}", folder, parents, number in with_macro))
            weights.append((number - above + 1) ** -0.8)  # the first models of a layer are its hubs
    return Project(dialect, sources + models)


def column_cones(project: Project, starts: Iterable[tuple[str, str]]) -> list[set[tuple[str, str]]]:
    """For each start, every column whose value derives from it, itself included."""
    children = defaultdict(list)
    for model in project.models:
        for column in model.columns:
            for parent in column.parents:
                children[parent].append((model.unique_id, column.name))
    cones = []
    for start in starts:
        seen, stack = {start}, [start]
        while stack:
            fresh = set(children[stack.pop()]) - seen
            seen |= fresh
            stack += fresh
        cones.append(seen)
    return cones


def model_cone(project: Project, starts: Iterable[str]) -> set[str]:
    seen = set(starts)
    for model in project.models:
        if any(parent.unique_id in seen for parent in model.parents):
            seen.add(model.unique_id)
    return seen


def with_columns(project: Project, model: Node, columns: list[Column]) -> Project:
    query = copy(model.query)
    assert query
    query.steps = [*query.steps[:-1], replace(query.steps[-1], columns=columns)]
    edited = replace(model, columns=columns, query=query, sql=query.render())
    return replace(project, nodes=[edited if node is model else node for node in project.nodes])


def leaf_target(project: Project) -> tuple[Node, Column]:
    read = {parent.name for model in project.models for parent in model.parents}
    model = next(m for m in reversed(project.models) if m.folder == "marts" and m.name not in read)
    return model, model.columns[-1]


def hub_target(project: Project) -> tuple[Node, Column]:
    options = [(m, c) for m in project.models[:10] if m.folder == "staging" for c in m.columns if c.kind == "num"]
    sizes = [len(cone) for cone in column_cones(project, ((m.unique_id, c.name) for m, c in options))]
    return options[sizes.index(max(sizes))]


def pull_requests(project: Project) -> dict[str, Project]:
    leaf, dropped = leaf_target(project)
    hub, old = hub_target(project)
    new = replace(old, sql=f"abs({old.sql.rsplit(' as ', 1)[0]}) * 1.2 as {old.name}")
    return {
        "leaf": with_columns(project, leaf, [c for c in leaf.columns if c is not dropped]),
        "hub": with_columns(project, hub, [new if c is old else c for c in hub.columns]),
        "wide": replace(project, macro_body="round(coalesce({0}, 0) / 100.0, 4)"),
        "retarget": replace(project, schema_prefix="ci_pr_1234"),
    }
