-- trino athena: unnest of a map
select k, v from events cross join unnest(attrs) as t (k, v)
=> k: attrs; v: attrs

-- trino: unnest of rows and an array
select t.* from events cross join unnest(items, tags) with ordinality as t (s, q, tag, n)
=> s: items; q: items; tag: tags; n: ?items ?tags

-- trino: unnest of a map and an array
select v, tag from events cross join unnest(attrs, tags) as t (k, v, tag)
=> v: attrs; tag: tags

-- trino: unpivot by two arrays
select period, goal from targets cross join unnest(array['a', 'b'], array[q1, q2]) t (period, goal)
=> period:; goal: q1 q2

-- trino: unpivot by rows
select a, b from targets cross join unnest(array[row(q1, c1), row(q2, c2)]) t (a, b)
=> a: q1 q2; b: c1 c2

-- trino: a cast row
with t as (select cast(row(name, email) as row(a varchar, b varchar)) as r from customers) select r.b, r[1] as a from t
=> b: email; a: name

-- trino: unnest of cast json
select x.a from events cross join unnest(cast(json_extract(payload, '$.x') as array(row(a int, b int)))) x
=> a: payload

-- trino: lambdas
select reduce(scores, 0, (s, x) -> s + x, s -> s) as a, map_filter(attrs, (k, v) -> k = kind) as b, element_at(items, 1).sku as c from events
=> a: scores; b: attrs kind; c: items

-- trino: lateral and json_query
select l.n, json_query(kind, 'lax $.a' with array wrapper) as j from events, lateral (select cardinality(tags) as n) l
=> n: tags; j: kind

-- trino: match recognize
select customer_id, low from orders match_recognize (partition by customer_id order by created_at measures last(down.amount) as low pattern (a down+) define down as amount < prev(amount))
=> customer_id; low: amount

-- trino: star of a row
select (device).*, try(cast(kind as int)) as k from events
=> os: device; model: device; k: kind
