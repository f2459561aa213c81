"""Random DuckDB queries. The same dice give the same query; one rethrown choice gives a small edit."""

from dataclasses import dataclass, field

from tests.soundness.expressions import KINDS, SCALARS, Column, Scope
from tests.soundness.templates import JOINS, LATERALS, LOOKUP_CONDITIONS, LOOKUPS, RESHAPES, SUBQUERY_CONDITIONS


@dataclass
class Select:
    """The clauses of one SELECT while it is put together."""

    scope: Scope = field(default_factory=lambda: Scope([], {}))
    ctes: list[str] = field(default_factory=list)
    tables: str = ""
    where: list[str] = field(default_factory=list)
    windows: list[str] = field(default_factory=list)
    joins: list[str] = field(default_factory=list)
    computed: list[str] = field(default_factory=list)
    """Integer expressions over one table each."""

    def sql(self, dice, items, grouping="", tail=""):
        unused = dice.style("unused", [], [], ["unused as (select 1 as one)"])
        ctes = f"with {', '.join(unused + self.ctes)}\n" if unused + self.ctes else ""
        terms = dice.style("terms", self.where, self.where[::-1])
        where = f"\nwhere {' and '.join(terms)}" if terms else ""
        windows = f"\nwindow {', '.join(self.windows)}" if self.windows else ""
        joins = "".join(self.joins[::-1] if len(self.joins) > 1 and dice.chance("join place", 2) else self.joins)
        return f"{ctes}select {items}\nfrom {self.tables}{joins}{where}{grouping}{windows}{tail}"


class Writer:
    def __init__(self, relations, describe):
        """`relations` are the Jinja references that may be read; `describe` gives a query's columns and kinds."""
        self.relations, self.describe = relations, describe

    def query(self, dice, depth):
        shapes = [self.plain] * 5 + [self.grouped] * 3 + [self.set_operation, self.reshaped]
        sql = shapes[dice.pick("shape", range(len(shapes)))](dice, depth)
        wrappers = [f"select * from ({sql}) as wrapped", f"with final as ({sql}) select * from final"]
        return dice.style("wrapper", *[sql] * 6, *wrappers)

    def relation(self, dice):
        return self.relations[dice.pick("relation", range(len(self.relations)))]

    def table(self, dice, select, name, depth, sql=None):
        """Returns the table as FROM spells it, and a scope of its own."""
        if sql is None and depth and dice.chance("nested", 3):
            sql = self.query(dice / "inner", depth - 1)
        alias = dice.style("alias", name, f"{name}_x")
        if sql is None:
            spelt = self.relation(dice)
            sql = f"select * from {spelt}"
            placing = dice.style("placing", "direct", "direct", "direct", "cte")
        else:
            spelt, placing = f"({sql})", dice.style("placing", "direct", "cte")
        if placing == "cte":
            spelt = dice.style("cte", f"{name}_rows", f"the_{name}")
            select.ctes.append(f"{spelt} as ({sql})")
        columns = [Column(name, column, kind) for column, kind in self.describe(sql).items()]
        scope = Scope(columns, {name: alias}, qualified=True)
        return self.with_movable_parts(dice, select, f"{spelt} as {alias}", scope, alias), scope

    def with_movable_parts(self, dice, select, table, scope, alias):
        """A filter and an expression that read one table, either inside it or in the query around it."""
        if dice.chance("filtered", 2):
            condition = scope.condition(dice / "filter")
            if dice.chance("filter place", 5):
                table = f"(select * from {table} where {condition}) as {alias}"
            else:
                select.where.append(condition)
        if dice.chance("computes", 2):
            over = "{} over ({})".format(*scope.window(dice / "window"))
            value = over if dice.chance("windowed", 3) else scope.fill(dice / "value", SCALARS["int"], 1)
            if dice.chance("value place", 5):
                table, value = f"(select *, {value} as early from {table}) as {alias}", f"{alias}.early"
            select.computed.append(value)
        return table

    def blanks(self, dice, name):
        """What the templates need: a table, and some of its columns."""
        relation = self.relation(dice)
        columns = [Column(name, *column) for column in self.describe(f"select * from {relation}").items()]
        scope = Scope(columns, {name: name})
        kinds = {"k": "int", "v": "int", "s": "text"}
        picked = {blank: scope.column(dice / blank, kind) for blank, kind in kinds.items()}
        return picked | {"r": relation, "a": name, "t": f"{relation} as {name}", "p": scope.condition(dice / "p")}

    def start(self, dice, depth):
        select = Select()
        select.tables, select.scope = self.table(dice / "from", select, "t0", depth)
        for name in ("t1", "t2"):
            if dice.chance(name, 4):
                self.join(dice / name, select, name, depth)
        for slot in ("w0", "w1"):
            if dice.chance(slot, 2):
                select.where.append(select.scope.condition(dice / slot))
        if dice.chance("subquery", 1):
            select.where.append(self.subquery_condition(dice / "subquery", select.scope))
        return select

    def subquery_condition(self, dice, scope):
        outer = scope.column(dice / "outer", "int")
        return f"({dice.pick('form', SUBQUERY_CONDITIONS).format(o=outer, **self.blanks(dice, 'sub'))})"

    def join(self, dice, select, name, depth):
        left, kind = select.scope, dice.pick("kind", JOINS).strip()
        if kind in ("unnest", "lateral"):
            if kind == "unnest":
                table = f"unnest({left.scalar(dice / 'list', 'list', 1)})"
            else:
                outer = left.column(dice / "outer", "int")
                table = f"lateral ({dice.pick('lateral', LATERALS).format(o=outer, **self.blanks(dice, 'sub'))})"
            form = dice.pick("form", ["\ncross join {}", "\nleft join {} on true"])
            select.joins.append(form.format(f"{table} as {name} (e)"))
            select.scope = Scope([*left.columns, Column(name, "e", "int")], left.aliases | {name: name})
            return
        lookup = dice.pick("lookup", LOOKUPS).format(**self.blanks(dice / "of", "src")) if kind == "lookup" else None
        table, right = self.table(dice, select, name, depth, lookup)
        both = Scope(left.columns + right.columns, left.aliases | right.aliases)
        keys = [[c for c in side.columns if c.kind == "int"] for side in (left, right)]
        if not all(keys):
            select.joins.append(f"\ncross join {table}")
            select.scope = both
            return
        ours, theirs = dice.pick("left key", keys[0]), keys[1][0] if lookup else dice.pick("right key", keys[1])
        sides = both.spell(dice / "l", ours), both.spell(dice / "r", theirs)
        condition = dice.style("sides", "{0} = {1}", "{1} = {0}").format(*sides)
        if dice.chance("odd", 3):
            condition = dice.pick("condition", LOOKUP_CONDITIONS).format(*sides, p=both.condition(dice / "extra"))
        if dice.chance("narrowed", 2):
            narrowing = both.condition(dice / "narrowing")
            if dice.chance("condition place", 5):
                condition = f"({condition}) and {narrowing}"
            else:
                select.where.append(narrowing)
        shared = [
            c.name for c in right.columns if sum(c.name == o.name and c.kind == o.kind for o in left.columns) == 1
        ]
        if kind == "comma":
            select.joins.append(f", {table}")
            select.where.append(f"({condition})")
        elif kind == "natural" and shared:
            form = dice.pick("using", ["natural join {}", "natural left join {}", "join {} using ({})",
                                       "left join {} using ({})", "full join {} using ({})",
                                       "right join {} using ({})"])  # fmt: skip
            key = dice.pick("shared", shared)
            select.joins.append("\n" + form.format(table, key))
            both.columns.append(Column("", key, next(c.kind for c in right.columns if c.name == key)))
        else:
            select.joins.append(f"\n{'left join' if kind in ('lookup', 'natural') else kind} {table} on {condition}")
        select.scope = left if kind in ("semi join", "anti join") else both

    def item(self, dice, select, scope, kind):
        form = dice.pick("form", range(14))
        if kind != "int" or form > 3:
            return scope.scalar(dice, kind)
        if form == 0:
            return f"unnest({select.scope.scalar(dice, 'list', 1)})"
        if form == 1:
            outer = select.scope.column(dice / "outer", "int")
            return "(select max({v}) from {t} where {k} = {o})".format(o=outer, **self.blanks(dice, "sub"))
        return self.windowed(dice, select)

    def windowed(self, dice, select):
        function, over = select.scope.window(dice)
        if dice.style("named", False, True):
            name = f"w{len(select.windows)}"
            select.windows.append(f"{name} as ({over})")
            return f"{function} over {name}"
        return f"{function} over ({over})"

    def star(self, dice, scope):
        own = [column for column in scope.columns if column.table == "t0"]
        one, star = dice.pick("column", own), "*" if len(own) == len(scope.columns) else f"{scope.aliases['t0']}.*"
        modifier = dice.pick("modifier", ["", " ", "exclude", "replace", "rename"]).strip()
        if modifier == "replace":
            return f"{star} replace ({scope.scalar(dice, dice.pick('kind', KINDS))} as {one.name})"
        if modifier == "rename":
            return f"{star} rename ({one.name} as r_{one.name})"
        return f"{star} exclude ({one.name})" if modifier else star

    def plain(self, dice, depth):
        select = self.start(dice, depth)
        starred = dice.chance("star", 3)
        items = [self.star(dice / "star", select.scope)] if starred else []
        taken = {column.name for column in select.scope.columns} if starred else set()
        items += [f"{value} as c{n}" for n, value in enumerate(select.computed)]
        scope = select.scope
        for slot in dice.shuffled("order", range(6)):
            if (slot or starred) and not dice.chance(f"has {slot}", 2 if starred else 6):
                continue
            kind = KINDS[dice.pick(f"kind {slot}", range(len(KINDS)))] if slot else "int"
            names = [f"{kind[0]}{n}" for n in range(1, 8)] + ["k", "v"] * (kind == "int")
            name = dice.pick(f"name {slot}", [name for name in names if name not in taken] or [f"z{slot}"])
            taken.add(name)
            value = self.item(dice / slot, select, scope, kind)
            items.append(f"{value} as {name}")
            if "select" not in value and "unnest" not in value and dice.chance(f"lateral {slot}", 2):
                scope = Scope([*scope.columns, Column("", name, kind)], scope.aliases)
        tail = f"\nqualify {self.windowed(dice / 'qualify', select)} <= 2" if dice.chance("qualify", 1) else ""
        distinct = "distinct " * dice.chance("distinct", 1)
        return select.sql(dice, distinct + ", ".join(items), tail=tail + self.limit(dice, len(items)))

    def limit(self, dice, width):
        if not dice.chance("limit", 1):
            return ""
        positions = ", ".join(str(position + 1) for position in dice.shuffled("positions", range(width)))
        order = [positions, "all", "all desc"][dice.pick("sort", range(3))]
        return f"\norder by {order} limit {dice.pick('rows', ['4', '7', '4 offset 1'])}"

    def grouped(self, dice, depth):
        select = self.start(dice, depth)
        scope = select.scope
        slots = {"k": "int", "t1": "text", "d1": "date"}
        keys = {n: scope.scalar(dice / n, kind, 1) for n, kind in slots.items() if dice.chance(n, 6 if n == "k" else 2)}
        items = [f"{key} as {name}" for name, key in keys.items()]
        for slot in range(3):
            if not slot or dice.chance(f"has {slot}", 5):
                kind = KINDS[dice.pick(f"kind {slot}", range(len(KINDS)))] if slot else "int"
                items.append(f"{scope.aggregate(dice / slot, kind)} as {kind[0]}{slot + 2}")
        items += [f"sum({value}) as c{n}" for n, value in enumerate(select.computed)]
        listed, grouping = ", ".join(keys.values()), ""
        if keys:
            plain = dice.style("keys", listed, ", ".join(str(n + 1) for n in range(len(keys))), "all")
            hidden = f"{listed}, {scope.column(dice / 'hidden', 'bool')}"
            forms = [*[plain] * 6, f"rollup ({listed})", f"cube ({listed})", hidden, ", ".join(keys)]
            grouping = f"\ngroup by {forms[dice.pick('grouping', range(len(forms)))]}"
        if dice.chance("having", 2):
            grouping += (
                f"\nhaving {'i2 > 1' if dice.chance('by alias', 4) else scope.aggregate(dice / 'having', 'bool')}"
            )
        return select.sql(dice, ", ".join(items), grouping, self.limit(dice, len(items)))

    def set_operation(self, dice, depth):
        operators = ["union all", "union", "except", "except all", "intersect", "union all by name", "union by name"]
        first = self.relation(dice / "first")
        columns = self.describe(f"select * from {first}")
        sql = f"select {dice.style('star', '*', ', '.join(columns))} from {first}"
        for arm in ("second", "third")[: 1 + dice.chance("three", 3)]:
            select = self.start(dice / arm, depth)
            items = [f"{select.scope.scalar(dice / arm / n, kind, 1)} as {n}" for n, kind in columns.items()]
            sql += f"\n{dice.pick(f'{arm} operator', operators)}\n({select.sql(dice / arm, ', '.join(items))})"
        return sql

    def reshaped(self, dice, _depth):
        return dice.pick("reshape", RESHAPES).format(**self.blanks(dice, "src"))
