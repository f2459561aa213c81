-- duckdb: columns by a lambda
select columns(c -> c like 'q%') from targets
=> q1; q2

-- duckdb: columns by a compound lambda
select columns(lambda c: c not like 'q%' and c <> 'c2') from targets
=> region; c1

-- duckdb: columns renamed by a group
select max(columns('q(\d)')) as "top_\1" from targets
=> top_1: q1; top_2: q2

-- duckdb: a star renamed
select columns(* exclude (order_id)) as "r_\0" from refunds
=> r_refunded: refunded; r_reason: reason

-- duckdb: unpacked columns
select coalesce(*columns('^q')) as q from targets where columns('^c') > 0
=> q: q1 q2

-- duckdb: star by not like and similar to
select * not like '%1' from (select * similar to '[qc].' from targets)
=> q2; c2

-- duckdb: unnest of a struct
select unnest(device) from events
=> os: device; model: device

-- duckdb: recursive unnest
select kind, unnest(items, recursive := true) from events
=> kind; sku: items; qty: items

-- duckdb: unnest of built structs
select unnest(s) from (select unnest([{'a': q1, 'b': c1}, {'a': q2, 'b': c2}]) as s from targets)
=> a: q1 q2; b: c1 c2

-- duckdb: struct pack and insert
with t as (select struct_insert(struct_pack(a := name, b := email), c := country) as s from customers) select s.a, struct_extract(s, 'b') as b, s.c from t
=> a: name; b: email; c: country

-- duckdb: struct through a window
with t as (select lag({'a': paid, 'b': method}) over (order by paid_at) as s from payments) select s.a from t
=> a: paid ?paid_at

-- duckdb: unnest in from
select i.sku, u.unnest as tag from events, unnest(items) t (i), unnest(tags) u
=> sku: items; tag: tags

-- duckdb: from first and prefix aliases
from o: orders select net: o.amount - discount, net * 2 as twice
=> net: amount discount; twice: amount discount

-- duckdb: method calls and comprehensions
select kind.lower().trim() as k, [s + event_id for s in scores if s > 0] as a, tags.list_transform(t -> t.upper()) as b, e.kind.upper() as c from events e
=> k: kind; a: scores event_id; b: tags; c: kind

-- duckdb: the pivot statement
pivot orders on status in ('paid', 'open') using sum(amount) as a, max(discount) as d group by customer_id
=> customer_id; paid_a: amount ?status; paid_d: discount ?status; open_a: amount ?status; open_d: discount ?status

-- duckdb: the unpivot statement
with u as (unpivot targets on columns(* exclude (region)) into name k value v) select * from u
=> region; k:; v: q1 q2 c1 c2

-- duckdb: unpivot of pairs
unpivot targets on (q1, c1) as one, (q2, c2) as two into name period value goal, cost
=> region; period:; goal: q1 q2; cost: c1 c2

-- duckdb: asof, positional and semi joins
select paid, reason from orders o asof left join payments p on o.id = p.order_id and created_at >= paid_at positional join refunds semi join staff on staff_id = o.id
=> paid; reason

-- duckdb: json arrows in calls
select coalesce(payload -> 'a' ->> 'b', kind) as a, json_array_length(payload -> '$.x') as b, j.key from events, json_each(payload) j
=> a: payload kind; b: payload; key: payload

-- duckdb: repeated names
select * from (select * from payments p join refunds r on p.order_id = r.order_id)
=> order_id: payments.order_id; paid; method; paid_at; order_id_1: refunds.order_id; refunded; reason

-- duckdb: qualified exclude and rename
select * exclude (r.order_id, paid_at, method) rename (p.order_id as k) from payments p join refunds r on p.order_id = r.order_id
=> k: payments.order_id; paid; refunded; reason

-- duckdb: an alias on a series
select i, d.range as r from generate_series(1, 3) t (i), range(2) d
=> i:; r:

-- duckdb: a CTE that shadows inside a subquery
with t as (select paid as x from payments) select (with t as (select refunded as x from refunds) select max(x) from t) as a, x from t
=> a: refunded; x: paid

-- duckdb: intersect binds tighter than union
select amount from orders union all (select paid from payments intersect select refunded from refunds) order by 1
=> amount: amount paid ?refunded
