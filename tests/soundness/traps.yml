# `@x` is a source or a model; «old→new» is the edit; `effect` is what running `card` shows.
# `cautious` allows a false alarm, and `changes` for `breaks`. `open` marks a wrong answer that is not fixed yet.
a missing column breaks its reader:
  m: select k«, v→» from @a
  card: select sum(v) as n from @m
  effect: breaks
an added column makes a name ambiguous:
  m: select k«→, v as i1» from @a
  card: select i1 from @m m join @b b on m.k = b.k
  effect: breaks
an added column widens one arm of a union far below:
  m: select k«→, v» from @a
  n: select * from @m
  card: select * from @n union all select i1 from @b
  effect: breaks
moved columns swap under a positional union:
  m: select «k, v→v, k» from @a
  card: select k, i1 from @b union all select * from @m
  effect: changes
a sum of text breaks:
  m: select «v→'x' || v» as v from @a
  card: select sum(v) as n from @m
  effect: breaks
a filter reaches a distant count:
  m: select * from @a «→where v > 1»
  n: select k from @m
  o: select 1 as one from @n
  card: select count(*) as n from @o
  effect: changes
a rename with its reader fixed reaches nobody else:
  m: select k, v + 1 as «v→w» from @a
  n: select sum(«v→w») as total from @m
  card: select total from @n
  effect: same
AND terms are a set, and an unused CTE is nothing:
  m: «→with unused as (select k from @b) »select k from @a where «k > 0 and v > 0→v > 0 and k > 0»
  card: select * from @m
  effect: same
an unused CTE may read a dropped column:
  m: select k«, v→» from @a
  card: with unused as (select v from @m) select k from @m
  effect: same
  cautious: true
the sides of a self-join stay apart:
  m: select «x→y».v from @a x join @a y on x.k = y.id
  card: select * from @m
  effect: changes
a left join on a proven key keeps the left rows:
  m: select k, max(i1) as top from @b «→where i1 > 1» group by k
  card: select a.id from @a a left join @m m on a.k = m.k
  effect: same
a left join on half of the key does not:
  m: select k, i1 from @b «→where i1 > 1» group by k, i1
  card: select a.id from @a a left join @m m on a.k = m.k
  effect: changes
the head must prove the key too:
  m: select k, i1 from @b qualify row_number() over (partition by k order by i1) «= 1→<= 2»
  card: select a.id from @a a left join @m m on a.k = m.k
  effect: changes
the base must prove the key too:
  m: select «→distinct »k from @b
  card: select a.id from @a a left join @m m on a.k = m.k
  effect: changes
rank proves no key:
  m: select k, i1 from @b qualify «row_number→rank»() over (partition by k order by k) = 1
  card: select a.id from @a a left join @m m on a.k = m.k
  effect: changes
a rollup proves no key:
  m: select k, count(*) as n from @b group by «k→rollup (k)»
  card: select a.id from @a a left join @m m on a.k is not distinct from m.k
  effect: changes
a key compared under a collation is no key:
  m: select distinct t1 from @a «where t1 <> 'A'→»
  card: select c.k from @c c left join @m m on c.t1 collate nocase = m.t1
  effect: changes
a hook can undo a key:
  m:
    sql: select distinct k from @b «→where k > 1»
    config: {post-hook: [{sql: "insert into {{ this }} select * from {{ this }}"}]}
  card: select a.id from @a a left join @m m on a.k = m.k
  effect: changes
an appending incremental model has no key:
  m:
    sql: select distinct k from @b «→where k > 1»
    config: {materialized: incremental}
  card: select a.id from @a a left join @m m on a.k = m.k
  effect: changes
a constant on the right of a left join can be null:
  m: select «1→r.one» as one from @a a left join (select distinct k, 1 as one from @b) r on a.k = r.k
  card: select count(one) as n from @m
  effect: changes
an expression does not move across a left join:
  m: select «coalesce(r.top, 0)→r.filled» as top from @a a left join (select k, max(i1) as top, coalesce(max(i1), 0) as filled from @b group by k) r on a.k = r.k
  card: select count(top) as n from @m
  effect: changes
a condition does not move from ON to WHERE:
  m: select a.id from @a a left join (select k, max(i1) as top from @b group by k) r on a.k = r.k «and→where» r.top > 2
  card: select count(*) as n from @m
  effect: changes
a filter does not move across a window:
  m: select * from (select k, count(*) over () as n from @a «→where k > 1») «where k > 1→»
  card: select max(n) as n from @m
  effect: changes
a filter does not move across a limit:
  m: select * from (select k from @a «→where k > 1» order by k limit 6) «where k > 1→»
  card: select count(*) as n from @m
  effect: changes
unnest in the list decides rows:
  m: select id«→, unnest(l1) as e» from @b
  card: select count(*) as n from @m
  effect: changes
a column under DISTINCT decides rows:
  m: select distinct k«→, v» from @a
  card: select count(*) as n from @m
  effect: changes
a column under GROUP BY ALL decides rows:
  m: select k«→, v», count(*) as n from @a group by all
  card: select avg(n) as n from @m
  effect: changes
a first aggregate decides rows:
  m: select 1 as one«→, count(*) as n» from @a
  card: select count(*) as n from @m
  effect: changes
a column under ORDER BY ALL decides rows:
  m: select «→v, »k from @a
  card: select k from (select * from @m order by all limit 5)
  effect: changes
a new column joins a natural join:
  m: select id«→, k» from @a
  card: select count(*) as n from @m natural join @b
  effect: changes
a new column captures a correlated name:
  m: select k«→, v as i1» from @a
  card: select id from @b b where exists (select 1 from @m m where m.k = i1)
  effect: changes
a new column captures a lateral alias:
  m: select k«→, v as twice» from @a
  card: select k * 2 as twice, twice + 1 as odd from @m
  effect: changes
a dropped column falls through to the outer query:
  m: select «id, →»k from @a
  card: select k from @b where k in (select id from @m)
  effect: changes
  cautious: true
names become data under UNPIVOT:
  m: select id, k, v as «v→w» from @a
  card: select * from (unpivot @m on columns(* exclude (id)) into name label value n)
  effect: changes
names become data in a row value:
  m: select k, v as «v→w» from @a
  card: select to_json(m)::varchar as document from @m m
  effect: changes
the case of a name becomes data:
  m: select k, v as «v→"V"» from @a
  card: select label from @m unpivot (n for label in (k, v))
  effect: changes
the case of a name is nothing to other readers:
  m: select k, v as «v→"V"» from @a
  card: select sum(v) as n from @m
  effect: same
the case of a name becomes data two models on:
  m: select k, v as «v→"V"» from @a
  n: select * from @m
  card: select to_json(t) as j from @n t
  effect: changes
rows are numbered in their stored order:
  m: select distinct id from @a order by id« desc→»
  card: select id, row_number() over () as n from @m
  effect: changes
a stored order is nothing to other readers:
  m: select distinct id from @a order by id« desc→»
  card: select id, row_number() over (order by id) as n, median(id) over () as middle from @m
  effect: same
another field of a struct is edited:
  m: "select {'x': «k→v», 'y': id} as s from @a"
  n: select s from @m
  card: select sum(s.y) as n from @n
  effect: same
a field of a struct is edited:
  m: "select {'x': «k→v», 'y': id} as s from @a"
  n: select s from @m
  card: select sum(s.x) as n from @n
  effect: changes
a struct gains a field:
  m: "select {'x': k«→, 'y': id»} as s from @a"
  card: select sum(s.x) as n from @m
  effect: same
  cautious: true
a column under PIVOT decides rows:
  m: select t1, k, v«→, b1» from @a
  card: select count(*) as n from @m pivot (sum(v) for t1 in ('a', 'b'))
  effect: changes
a table outside dbt is its full name:
  m: select k from «warehouse.raw.a→warehouse.raw.c»
  card: select * from @m
  effect: changes
a unique key decides data:
  m:
    sql: select * from @a
    config: {materialized: incremental, unique_key: «id→k»}
  card: select count(v) as n, sum(id) as total from @m
  effect: changes
a hook that writes decides data:
  m:
    sql: select * from @a
    config: {post-hook: [{sql: "delete from {{ this }} where k > «1→2»"}]}
  card: select count(*) as n from @m
  effect: changes
a hook passes one column to another:
  m:
    sql: select k, v«→ + 1» as v from @a
    config: {post-hook: [{sql: "update {{ this }} set k = v"}]}
  card: select sum(k) as n from @m
  effect: changes
rare syntax counts:
  m: select k, sum(v) over (order by k range unbounded preceding« exclude group→») as n from @a
  card: select n from @m
  effect: changes
a named window is resolved:
  m: select k, sum(v) over w as n from @a window w as (order by k«→ desc»)
  card: select n from @m
  effect: changes
a named window leaves the other columns alone:
  m: select k, sum(v) over w as n from @a window w as (order by k«→ desc»)
  card: select k from @m
  effect: same
recursion carries one column into another:
  m: with recursive r (x, y, n) as (select 1, «2→3», 0 union all select y, x, n + 1 from r where n < 2) select * from r
  card: select sum(x) as n from @m
  effect: changes
a union arm can retype a column for the other arm:
  m: select k from @a union all select «1→'x' || k» from @b where false
  card: select max(k) as n from @m
  effect: changes
a CTE shadows another:
  m: with r as (select k from @a) select * from (with «r→s» as (select k from @b) select * from r)
  card: select * from @m
  effect: changes
a comma binds looser than a join:
  m: select a.id, c.v from @a a«,→ cross join» @b b right join @c c on c.k = b.i1 + 5
  card: select * from @m
  effect: changes
a date part can be a column:
  m: select «'day'→'month'» as u, d1 from @a
  card: select date_diff(u, d1, date '2026-01-01') as n from @m
  effect: changes
a rollup blanks a whole key, constant or not:
  m: select «x→1» as x from (select 1 as x, count(*) as n from @a group by rollup (x))
  card: select * from @m
  effect: changes
HAVING can take away the one row of an aggregate:
  m: select k, «v→-v» as v from @a
  card: select a.id from @a a, lateral (select max(k) as x from @m m where m.v = a.k having count(*) > 0) l
  effect: changes
an unfamiliar aggregate decides rows:
  m: select n from (select 1 as n«→, product(k) as p» from @a)
  card: select * from @m
  effect: changes
a subquery under IN has one column:
  m: select k«→, v» from @a
  card: select id from @b where k in (select * from @m)
  effect: breaks
  cautious: true
DuckDB ignores the RENAME of a missing column:
  m: select k«, v→» from @a
  card: select k from (select * rename (v as w) from @m)
  effect: same
  cautious: true
DuckDB ignores the spare names of a CTE:
  m: select k«, v→» from @a
  card: with t (x, y) as (select * from @m) select x from t
  effect: same
  cautious: true
a lateral join cannot see the select list around it:
  m: select k, v as «w→renamed» from @a
  card: select id as w from @b b left join lateral (select w from @m m where m.k = b.k order by 1 limit 1) l on true
  effect: breaks
a qualifier means the outer table, not a text column of that name:
  m: select id«, k→» from @a
  card: select id from @m t1 where (select count(*) from @c where v = t1.k) < 3
  effect: breaks
ON looks first at the tables after the last comma:
  m: select k, «v→-v» as v from @a
  card: select count(*) as n from @c c, @m m join @b b on v = b.i1
  effect: changes
an unused call of a function that has no type rule refuses a retyped column:
  m: select k, «t1→len(t1)» as t1 from @a
  card: select k from (select k, strip_accents(t1) as plain from @m)
  effect: breaks
  cautious: true
a retyped column that is only passed on, and then dropped, is nothing:
  m: select k, «t1→len(t1)» as t1 from @a
  card: select k from (select k, t1 from @m)
  effect: same
a wrong qualifier that is the name of a text column:
  m: select k from (select t0.k, «t0→t1».b1 as unused from @a t0)
  card: select count(*) as n from @a
  effect: same
a text column has no fields:
  m: "select k, «{'x': v}→t1» as s from @a"
  card: select k from (select k, s.x as unused from @m)
  effect: breaks
DuckDB prefers the column that USING made:
  m: select id as mine«→, v as k» from @a
  card: select sum(k) as n from @a a join @b b using (k) join @m m on m.mine = a.id
  effect: same
