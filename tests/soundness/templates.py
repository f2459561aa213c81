"""Pieces of queries. `{t}` is a table with its alias, `{r}` and `{a}` are each alone; `{k}` and `{v}` are its
integers, `{s}` its text and `{p}` a condition on it; `{o}` is an integer of the outer query.
"""

JOINS = ["left join", "left  join", "left outer join", "join", "inner join", "right join", "full join", "semi join",
         "anti join", "comma", "natural", "lateral", "unnest", "lookup", "lookup ", "lookup  "]  # fmt: skip
# Some of these make `k` unique; the others only seem to.
LOOKUPS = [
    "select {k} as k, max({v}) as v from {t} group by 1",
    "select {k} as k, max({v}) as v from {t} group by all",
    "select {k} as k, count(*) as v from {t} where {p} group by {k}",
    "select {k} as k, count(*) as v from {t} group by {k}, {v}",
    "select {k} as k, {v} as v from {t} group by all",
    "select {k} // 2 as k, count(*) as v from {t} group by {k}",
    "select {k} as k, count(*) as v from {t} group by grouping sets (({k}), ({k}, {v}))",
    "select {k} as k, unnest([max({v}), 1]) as v from {t} group by 1",
    "select distinct {k} as k from {t}",
    "select distinct {k} as k, {v} as v from {t}",
    "select distinct on ({k}) {k} as k, {v} as v from {t} order by 1, 2",
    "select {k} as k, {v} as v from {t} qualify row_number() over (partition by {k} order by {v}) = 1",
    "select {k} as k, {v} as v from {t} qualify row_number() over (partition by {k} order by {v} desc) <= 2",
    "select {k} as k, {v} as v from {t} qualify row_number() over (partition by {k}, {v}) = 1",
    "select {k} as k, {v} as v from {t} qualify row_number() over (partition by {k} order by {v}) = 1 or {v} > 1",
    "select {k} as k, {v} as v from {t} qualify rank() over (partition by {k} order by {v}) = 1",
    "select k, v from (select {k} as k, {v} as v, row_number() over (partition by {k} order by {v}) as n from {t}) "
    "where n = 1",
    "select {k} as k, 1 as v from {t} group by 1 union all select 1, 2",
    "select {k} as k, {v} as v from {t} union select 1, 2",
    "select max({k}) as k, min({v}) as v from {t}",
    "select g.k, d.v from (select distinct {k} as k from {t}) as g cross join (values (1), (2)) as d (v)",
]
LOOKUP_CONDITIONS = ["{} = {}", "({} = {})", "{} = {} and {p}", "{} = {} or {p}", "{} >= {}", "{} = {} // 2",
                     "{} is not distinct from {}"]  # fmt: skip
LATERALS = [
    "select {v} from {t} where {k} = {o} order by 1 limit 1",
    "select {v} from {t} where {k} = {o} order by 1 limit 2",
    "select max({v}) from {t} where {k} = {o}",
    "select max({v}) from {t} where {k} = {o} having count(*) > 1",
    "select distinct {v} from {t} where {k} = {o}",
    "select {o} + 1",
]
SUBQUERY_CONDITIONS = [
    "exists (select 1 from {t} where {k} = {o})",
    "not exists (select * from {t} where {k} = {o} and {p})",
    "{o} in (select {k} from {t})",
    "{o} not in (select {k} from {t} where {p})",
    "{o} > (select min({k}) from {t})",
    "{o} >= all (select {k} from {t} where {k} is not null and {p})",
    "(select count(*) from {t} where {k} = {o}) < 3",
]
RESHAPES = [
    "select * from (select {s} as p, {k} as k, {v} as v from {t}) pivot (sum(v) for p in ('a', 'b'))",
    "select * from (select {s} as p, {k} as k, {v} as v, {p} as f from {t}) pivot (sum(v) for p in ('a', 'b'))",
    "select * from (select {s} as p, {k} as k, {v} as v from {t}) pivot (max(v) for p in ('a' as b, 'b' as a))",
    "pivot (select {s} as p, {k} as k, {v} as v from {t}) on p in ('a', 'b') using sum(v) group by k",
    "select * from (select {s} as s, {k} as i1, {v} as i2 from {t}) unpivot (v for label in (i1, i2))",
    "select * from (select {s} as s, {k} as i1, {v} as i3 from {t}) unpivot (v for label in (i1, i3))",
    "select * from (select {s} as s, {k} as i1, {v} as i2 from {t}) unpivot include nulls (v for label in (i1, i2))",
    "unpivot (select columns(*)::varchar from {t}) on columns(*) into name label value s",
    "select {k} as k, to_json({a})::varchar as s from {t}",
    "select {k} as k, {a}::varchar as s from {t}",
    "select {k} as k, concat_ws('|', *columns(*)) as s from (select {k} as k, {s} as s from {t}) as {a}",
    "select count(distinct {a}) as k from {t}",
    "select count(columns(*)) from {t}",
    "select columns('^[ikv]') from {t}",
    "select * from {t} where columns('^[ikv]') is not null",
    "select * from {r} as renamed (c1, c2)",
    "with renamed (c1) as (select * from {r}) select c1 from renamed",
    "select #1 as c1 from {t}",
    "select count(*) as k from (select distinct * from {t})",
    "select {k} as k, unnest({{'x': {v}, 'y': {s}}}) from {t}",
    "from {t} select {k} as k, {s} as s where {p}",
    "with recursive up (k, v, n) as (select {k}, 0, 0 from {t} union all select k + 1, v + k, n + 1 from up"
    " where n < 2) select * from up",
    "with recursive up (k, v, n) as (select {k}, {v}, 0 from {t} union select v, k, n + 1 from up where n < 2)"
    " select k, n from up",
]
