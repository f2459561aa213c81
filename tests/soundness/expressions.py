"""Random typed expressions. In a template, `<int>` stands for any expression of that kind."""

import re
from dataclasses import dataclass

HOLE = re.compile(r"<(int|text|date|bool|list|struct)>")
KINDS = ["int", "int", "int", "text", "text", "date", "bool", "list", "struct"]
LITERALS = {
    "int": ["0", "1", "2", "3", "-1"],
    "text": ["'a'", "'A'", "'b'", "''", "'1'"],
    "date": ["date '2025-01-02'", "date '2025-02-01'"],
    "bool": ["true", "false"],
    "list": ["[1, 2]", "[3]"],
    "struct": ["{'x': 1, 'y': 'a'}"],
}
# " ~ " separates spellings of one meaning; they have the same holes in the same order.
SCALARS = {
    "int": """
        (<int> + <int>); (<int> - <int>); (<int> * 2); (<int> // 2); (<int> % 3); (- <int>); (<int> / 2)
        coalesce(<int>, <int>) ~ ifnull(<int>, <int>); nullif(<int>, <int>); greatest(<int>, <int>); abs(<int>)
        case when <bool> then <int> else <int> end
        case when <bool> then <int> end ~ case when <bool> then <int> else null end
        case when <bool> then 1 when <bool> then 2 else 0 end; case <text> when 'a' then <int> when 'b' then 0 end
        if(<bool>, <int>, <int>); length(<text>); year(<date>); extract(dow from <date>); extract(day from <date>)
        date_diff('day', <date>, <date>); date_diff('month', <date>, <date>); (<date> - <date>)
        cast(<bool> as integer) ~ (<bool>)::int; try_cast(<text> as integer); cast(<int> / 3 as decimal(9, 1))
        cast(<int> / 3 as decimal(9, 2)); round(<int> / 3, 1); (<list>)[1]; (<list>)[2]; len(<list>); list_sum(<list>)
        (<struct>).x; (<struct>)['x']; strpos(<text>, <text>)
    """,
    "text": """
        upper(<text>); lower(<text>); (<text> || <text>); concat(<text>, <text>); concat_ws('-', <text>, <text>)
        trim(<text>); ltrim(<text>); trim(both 'a' from <text>); substr(<text>, 1, 1); left(<text>, 1); right(<text>, 1)
        coalesce(<text>, <text>); replace(<text>, 'a', 'b'); regexp_replace(<text>, 'a', 'x', 'gi')
        cast(<int> as varchar) ~ (<int>)::text; strftime(<date>, '%m'); strftime(<date>, '%M'); (<struct>).y
        case when <bool> then <text> else <text> end; (to_json(<struct>) ->> '$.x'); (to_json(<struct>) ->> '$.y')
        array_to_string(<list>, ','); split_part(<text>, 'b', 1)
    """,
    "date": """
        (<date> + 1); cast(date_trunc('month', <date>) as date); cast(date_trunc('week', <date>) as date)
        cast(<date> + interval 1 day as date); cast(<date> + interval '1' month as date); last_day(<date>)
        coalesce(<date>, <date>); least(<date>, <date>)
    """,
    "bool": """
        (<int> > <int>); (<int> >= <int>); (<int> < <int>); (<int> = <int>); (<int> <> <int>) ~ (<int> != <int>)
        (<text> = <text>); (<date> <= <date>); (<int> is null); (<text> is not null) ~ (not <text> is null)
        (<int> is distinct from <int>); (<int> is not distinct from <int>); (<bool> is true); (<bool> is not false)
        (<bool> and <bool>); (<bool> or <bool>); (not <bool>); (<bool> or <bool> and <bool>)
        (<int> in (1, 2)) ~ (<int> in (2, 1)); (<int> not in (1, 3)); (<int> not in (1, null))
        (<int> between 1 and <int>)
        (<text> like 'a%'); (<text> ilike 'a%'); (<text> not like 'a%'); list_contains(<list>, <int>)
        (<text> collate nocase = <text>); regexp_matches(<text>, '^a')
    """,
    "list": """
        [<int>, <int>]; list_sort(<list>); list_concat(<list>, <list>); (<list>)[1:2]; list_append(<list>, <int>)
        list_transform(<list>, lambda e: e + <int>); list_filter(<list>, lambda k: k > 1); [e * 2 for e in <list>]
    """,
    "struct": "{'x': <int>, 'y': <text>}; {'y': <text>, 'x': <int>}; struct_pack(x := <int>, y := <text>)",
}
AGGREGATES = {
    "int": """
        count(*) ~ count(1); count(<int>); count(distinct <text>); sum(<int>); sum(distinct <int>); min(<int>)
        max(<int>); avg(<int>); median(<int>); count(*) filter (where <bool>); sum(<int>) filter (where <bool>)
        count_if(<bool>)
        quantile_disc(<int>, 0.5); percentile_cont(0.25) within group (order by <int>); (sum(<int>) - count(*))
    """,
    "text": "min(<text>); max(<text>); array_to_string(list_sort(list(<text>)), '')",
    "date": "min(<date>); max(<date>)",
    "bool": "bool_or(<bool>); bool_and(<bool>); (count(*) > 1); (sum(<int>) > 2)",
    "list": "list_sort(list(<int>)); list_sort(array_agg(distinct <int>))",
    "struct": "{'x': max(<int>), 'y': min(<text>)}",
}
WINDOW_FUNCTIONS = "rank(); dense_rank(); count(*); sum(<int>); max(<int>); count(<text>); cume_dist()"
# These frames hold whole groups of ties, so the order within a tie plays no part.
FRAMES = ["", "", " range between current row and unbounded following", " groups 1 preceding",
          " range unbounded preceding exclude group"]  # fmt: skip


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    kind: str

    def __str__(self):
        return f"{self.table}.{self.name}"


@dataclass(frozen=True)
class Scope:
    columns: list[Column]
    aliases: dict[str, str]
    """How each table is called in the SQL."""
    qualified: bool = False

    def spell(self, dice, column):
        alias = self.aliases.get(column.table)
        if alias is None:
            return column.name
        spellings = [f"{alias}.{column.name}", f'{alias}."{column.name.upper()}"']
        unique = not self.qualified and sum(other.name == column.name for other in self.columns) == 1
        return dice.style("spelling", *spellings, *[column.name] * 2 * unique)

    def column(self, dice, kind):
        fitting = [column for column in self.columns if column.kind == kind]
        if not fitting or (kind == "int" and dice.chance("constant", 1)):
            literal = dice.pick("literal", LITERALS[kind])
            return f"({literal} + 0)" if kind == "int" else f"({literal} || '')" if kind == "text" else literal
        return self.spell(dice, dice.pick("column", fitting))

    def fill(self, dice, templates, depth=0):
        options = [option.strip() for option in re.split(r"[;\n]", templates) if option.strip()]
        kinds = {column.kind for column in self.columns} | {"bool"}
        options = [option for option in options if kinds >= set(HOLE.findall(option))] or options
        template = dice.style("synonym", *dice.pick("template", options).split(" ~ "))
        holes = iter(range(9))
        return HOLE.sub(lambda hole: self.scalar(dice / next(holes), hole[1], depth), template)

    def scalar(self, dice, kind, depth=2):
        at_hand = any(column.kind == kind for column in self.columns)
        if depth < 0 or (at_hand and (depth == 0 or dice.chance("plain", 5))):
            return self.column(dice, kind)
        return self.fill(dice, SCALARS[kind], depth - 1)

    def condition(self, dice):
        return self.fill(dice, SCALARS["bool"], 1)

    def aggregate(self, dice, kind):
        return self.fill(dice, AGGREGATES[kind], 1)

    def ordering(self, dice):
        key = self.spell(dice, dice.pick("key", self.columns))
        direction = " desc" if dice.chance("descending", 5) else dice.style("ascending", "", " asc")
        return key + direction + dice.pick("nulls", ["", " nulls first", " nulls last"])

    def window(self, dice):
        """A function, and the window that it runs over."""
        partition = f"partition by {self.column(dice / 'partition', 'int')} " if dice.chance("split", 6) else ""
        over = f"{partition}order by {self.ordering(dice / 'order')}{dice.pick('frame', FRAMES)}"
        return self.fill(dice / "function", WINDOW_FUNCTIONS), over
