"""Write one model's SQL in a randomly chosen style, tracking where each column comes from."""

import re
from dataclasses import dataclass, field, replace
from random import Random

NOUNS = """account order invoice payment refund session campaign lead ticket shipment product store
coupon contract plan seat vendor region channel device visit quote return budget""".split()
SUFFIXES = {
    "int": "id count rank days quantity version".split(),
    "num": "amount cost margin fee balance score rate".split(),
    "text": "name status code kind label email country source".split(),
    "time": "created_at updated_at closed_at started_at due_at".split(),
    "bool": "is_active is_test is_billable has_owner".split(),
}
KINDS = ["int"] * 4 + ["num"] * 4 + ["text"] * 6 + ["time"] * 3 + ["bool"] * 2
# (result kind, template); {num}, {num2} and the like stand for input columns of that kind.
FORMULAS = [
    ("num", "coalesce({num}, 0) - coalesce({num2}, 0)"),
    ("num", "round({num} / nullif({num2}, 0), 4)"),
    ("num", "case when {bool} then {num} else {num2} * 0.8 end"),
    ("num", "sum({num}) over (partition by {int} order by {time} rows between 6 preceding and current row)"),
    ("int", "dense_rank() over (partition by {text} order by {num} desc)"),
    ("int", "cast(extract(year from {time}) as integer)"),
    ("text", "lower(trim({text})) || '-' || coalesce({text2}, 'unknown')"),
    ("text", "md5(coalesce(cast({int} as text), '') || '|' || coalesce({text}, ''))"),
    (
        "text",
        "case\n    when {num} >= 1000 then 'high'\n    when {num} >= 100 and {bool} then 'mid'\n"
        "    when {text} in ('void', 'draft', 'test') then 'ignored'\n    else 'low'\nend",
    ),
    ("time", "date_trunc('month', {time})"),
    ("time", "lag({time}) over (partition by {int} order by {time2})"),
    ("time", "greatest({time}, {time2}) + interval '1 day'"),
    ("bool", "({time} is not null and {text} <> 'cancelled')"),
]
MEASURES = [
    ("num", "sum({num})"),
    ("num", "avg({num})"),
    ("num", "sum(case when {text} = 'complete' then {num} else 0 end)"),
    ("int", "count(distinct {int})"),
    ("time", "min({time})"),
    ("time", "max(case when {bool} then {time} end)"),
]
CLEANERS = {
    "int": "cast({} as integer)",
    "num": "{}::numeric(18, 2)",
    "text": "nullif(trim({}), '')",
    "time": "cast({} as timestamp)",
    "bool": "coalesce({}, false)",
}
LITERALS = {"int": "0", "num": "1.0", "text": "'n/a'", "time": "cast('2020-01-01' as timestamp)", "bool": "true"}
KEYWORDS = re.compile(
    r"\b(with|select|from|where|left|inner|join|on|using|as|and|group|order|by|case|when|then|else|end|union|all"
    r"|over|partition|qualify|exists|coalesce|sum|count|cast|distinct|is|not|null|in)\b"
)


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    parents: frozenset[tuple[str, str]] = frozenset()  # (unique_id, column) named by its expression
    sql: str = ""  # the select item; empty when a star brings the column in


@dataclass
class Select:
    """A select, or with an empty `tail` a table. The first column is always an integer key."""

    name: str
    columns: list[Column]
    tail: str = ""
    star: str = ""


def invent_columns(rng: Random, count: int, taken: set[str], kinds: list[str] | None = None) -> list[Column]:
    columns = []
    for kind in kinds or rng.choices(KINDS, k=count):
        name = f"{rng.choice(NOUNS)}_{rng.choice(SUFFIXES[kind])}"
        while name in taken:
            name = f"{rng.choice(NOUNS)}_{name}"
        taken.add(name)
        columns.append(Column(name, kind))
    return columns


def passed(columns: list[Column], prefix: str | None = "") -> list[Column]:
    return [Column(c.name, c.kind, c.parents, "" if prefix is None else prefix + c.name) for c in columns]


@dataclass
class Query:
    """A chain of selects; each step method appends one and returns it."""

    rng: Random
    dialect: str
    taken: set[str]
    style: str  # "imports" (select * CTEs), "direct" (refs inline) or "nested" (derived tables)
    steps: list[Select] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.upper = self.rng.random() < 0.2
        self.comma = "\n, " if self.rng.random() < 0.15 else ",\n"

    def add(self, name: str, columns: list[Column], tail: str, star: str = "") -> Select:
        self.steps.append(Select(f"{name}_{len(self.steps) + 1}", columns, tail, star))
        return self.steps[-1]

    def source(self, select: Select, alias: str = "") -> str:
        if self.style == "nested" and select.tail:
            return f"(\n{indent(self.body(select))}\n) as {alias or select.name}"
        return f"{select.name} as {alias}" if alias else select.name

    def some(self, columns: list[Column], limit: int) -> list[Column]:
        """The key and the leading columns (so that some travel far), plus a sample of the rest."""
        rest = range(4, len(columns))
        return columns[:4] + [columns[i] for i in sorted(self.rng.sample(rest, min(len(rest), max(limit - 4, 0))))]

    def computed(self, columns: list[Column], count: int, formulas: list[tuple[str, str]]) -> list[Column]:
        result = []
        for kind, template in self.rng.choices(formulas, k=count):
            slots, parents = {}, frozenset()
            for slot in dict.fromkeys(re.findall(r"{(\w+)}", template)):
                wanted = slot.rstrip("2")
                fitting = [c for c in columns if c.kind == wanted]
                chosen = self.rng.choice(fitting) if fitting else Column(LITERALS[wanted], wanted)
                slots[slot], parents = chosen.name, parents | chosen.parents
            name = invent_columns(self.rng, 1, self.taken, [kind])[0].name
            result.append(Column(name, kind, parents, f"{template.format(**slots)} as {name}"))
        return result

    def read(self, table: Select) -> Select:
        if self.style != "imports":
            return table
        return self.add("source", passed(table.columns, None), f"from {table.name}", "*")

    def rename(self, before: Select) -> Select:
        names = invent_columns(self.rng, 0, self.taken, [c.kind for c in before.columns])
        columns = passed(before.columns)
        for i, (old, new) in enumerate(zip(before.columns, names, strict=True)):
            if self.rng.random() < 0.6:
                value = CLEANERS[old.kind].format(old.name) if self.rng.random() < 0.5 else old.name
                columns[i] = Column(new.name, old.kind, old.parents, f"{value} as {new.name}")
        return self.add("renamed", columns, f"from {self.source(before)}")

    def derive(self, before: Select) -> Select:
        star = len(before.columns) < 66 and self.rng.random() < 0.6
        kept = passed(before.columns, None) if star else passed(self.some(before.columns, self.rng.randint(15, 60)))
        columns = kept + self.computed(before.columns, self.rng.randint(2, 9), FORMULAS)
        return self.add("enriched", columns, f"from {self.source(before)}", "*" if star else "")

    def aggregate(self, before: Select, measures: int, dimensions: int = 0) -> Select:
        keys = passed(before.columns[: 1 + dimensions])
        by = [str(i + 1) for i in range(len(keys))] if self.rng.random() < 0.6 else [c.name for c in keys]
        columns = keys + self.computed(before.columns, measures, MEASURES)
        return self.add("summary", columns, f"from {self.source(before)}\ngroup by {', '.join(by)}")

    def join(self, left: Select, others: list[Select]) -> Select:
        star = len(left.columns) < 40 and self.rng.random() < 0.3
        columns = (
            passed(left.columns, None) if star else passed(self.some(left.columns, self.rng.randint(12, 40)), "a.")
        )
        tail, names = f"from {self.source(left, 'a')}", {c.name for c in left.columns}
        everywhere = [c.name for side in (left, *others) for c in side.columns]
        bare = self.rng.random() < 0.25
        for alias, other in zip("bcdefg", others, strict=False):
            how = self.rng.choice(["left", "left", "inner"])
            tail += (
                f"\n{how} join {self.source(other, alias)}\n    on a.{left.columns[0].name} "
                f"= {alias}.{other.columns[0].name}"
            )
            for column in self.some(other.columns, self.rng.randint(4, 8))[1:]:
                if column.name not in names:
                    names.add(column.name)
                    columns += passed([column], "" if bare and everywhere.count(column.name) == 1 else f"{alias}.")
        return self.add("joined", columns, tail, "a.*" if star else "")

    def union(self, first: Select, others: list[Select]) -> Select:
        columns, tail = passed(self.some(first.columns, self.rng.randint(15, 24))), f"from {self.source(first)}"
        for other in others:
            items, unused = [], list(other.columns)
            for i, column in enumerate(columns):
                match = next((c for c in unused if c.kind == column.kind), None)
                items.append(f"{match.name if match else LITERALS[column.kind]} as {column.name}")
                if match:
                    unused.remove(match)
                    columns[i] = replace(column, parents=column.parents | match.parents)
            tail += f"\n\nunion all\n\nselect\n{indent(self.comma.join(items))}\nfrom {self.source(other)}"
        return self.add("unioned", columns, tail)

    def dedupe(self, before: Select) -> Select:
        key, order = before.columns[0], self.rng.choice(before.columns[1:])
        rank = f"row_number() over (partition by {key.name} order by {order.name} desc)"
        if self.dialect == "snowflake":
            return self.add(
                "latest", passed(before.columns, None), f"from {self.source(before)}\nqualify {rank} = 1", "*"
            )
        columns = [*passed(before.columns, None), Column("row_num", "int", sql=f"{rank} as row_num")]
        ranked = self.add("ranked", columns, f"from {self.source(before)}", "*")
        return self.add("latest", passed(before.columns), f"from {self.source(ranked)}\nwhere row_num = 1")

    def keep(self, before: Select, other: Select | None = None) -> Select:
        key = before.columns[0].name
        test = f"{self.rng.choice(before.columns).name} is not null"
        if other:
            test += (
                f"\n    and exists (select 1 from {self.source(other, 'x')} where "
                f"x.{other.columns[0].name} = kept.{key})"
            )
        return self.add(
            "filtered", passed(before.columns, None), f"from {self.source(before, 'kept')}\nwhere {test}", "*"
        )

    def finish(self, before: Select, use_macro: bool) -> None:
        """End on an explicit list of 15 to 80 columns."""
        columns = passed(self.some(before.columns, 78))
        columns += self.computed(before.columns, max(0, 15 - len(columns)), FORMULAS)
        if use_macro:
            columns += self.computed(before.columns, 1, [("num", "{{{{ to_dollars('{num}') }}}}")])
        self.add("final", columns, f"from {self.source(before)}")

    def body(self, select: Select) -> str:
        items = [item for item in (select.star, *(c.sql for c in select.columns)) if item]
        if items == ["*"]:
            return f"select * {select.tail}"
        return f"select\n{indent(self.comma.join(items))}\n{select.tail}"

    def render(self) -> str:
        *ctes, last = self.steps
        sql = self.body(last)
        if self.style == "imports":
            ctes, sql = self.steps, f"select * from {last.name}"
        if ctes and self.style != "nested":
            notes = {"joined": "-- one row per key\n", "latest": "/* the loader can repeat rows */\n"}
            blocks = (f"{notes.get(c.name[:6], '')}{c.name} as (\n{indent(self.body(c))}\n)" for c in ctes)
            sql = "with " + ",\n\n".join(blocks) + "\n\n" + sql
        return KEYWORDS.sub(lambda m: m[0].upper(), sql) if self.upper else sql


def indent(text: str) -> str:
    return "    " + text.replace("\n", "\n    ")
