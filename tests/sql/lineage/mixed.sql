-- snowflake: flatten in a CTE, then a star
with f as (select e.event_id, x.* from events e, lateral flatten(e.payload) x) select event_id, key, value:a::int as a from f
=> event_id; key: payload; a: payload

-- snowflake: pivot of an unpivot
select * from (select region, k, v from targets unpivot (v for k in (q1, c1))) pivot (max(v) for k in ('Q1')) as p (r, first_goal)
=> r: region; first_goal: q1 ?c1

-- snowflake: union by name
select paid as x, method from payments union all by name select reason as method, refunded as x from refunds
=> x: paid refunded; method: method reason

-- snowflake: an aggregated object
select object_agg(method, paid::variant) as o, array_agg(distinct method) within group (order by method) as m from payments
=> o: method paid; m: method

-- bigquery: array of the latest structs, unnested
with t as (select array_agg(struct(paid, method) order by paid_at limit 3) as xs from payments) select x.method from t, t.xs x
=> method: method ?paid_at

-- bigquery: unnest within unnest
select (select max(s) from unnest(items) i, unnest(split(i.sku)) s) as m from events
=> m: items

-- bigquery: replace a field
select * except (payload, tags, scores, items, attrs, event_id) replace ((select as struct device.* replace (kind as os)) as device) from events
=> kind; device: device kind

-- bigquery: a row through any_value
select r.reason from (select any_value(t) as r from refunds t group by order_id)
=> reason

-- bigquery: dates from an array
select d, id from orders, unnest(generate_date_array(date(created_at), current_date())) d
=> d: created_at; id: orders.id

-- databricks: posexplode with names
select n, tag from events lateral view posexplode(tags) p as n, tag
=> n: ?tags; tag: tags

-- databricks: explode of a built map
select k, v from targets lateral view explode(map('a', q1, 'b', q2)) m as k, v
=> k: ?q1 ?q2; v: q1 q2

-- databricks: a struct of a star
select s.reason from (select struct(*) as s from refunds)
=> reason

-- databricks: structs made by transform
with t as (select transform(scores, x -> struct(x as a, kind as b)) as xs from events) select y.b from t lateral view explode(xs) v as y
=> b: kind ?scores

-- postgres: a row as pairs
select kv.key, kv.value from refunds r, jsonb_each_text(to_jsonb(r)) kv
=> key: ?refunds.order_id ?refunded ?reason; value: refunds.order_id refunded reason

-- postgres: three full joins with using
select order_id from payments full join refunds using (order_id) full join (select id as order_id from orders) o using (order_id)
=> order_id: payments.order_id refunds.order_id orders.id

-- postgres: a column list on a table
select b, reason from refunds r (a, b)
=> b: refunded; reason

-- postgres: unnest of split text with ordinality
select u.w, u.n from customers, unnest(string_to_array(name, ' ')) with ordinality u (w, n)
=> w: name; n: ?name

-- postgres: a correlated subquery two deep
select (select (select paid + o.discount) from payments where order_id = o.id) as x from orders o
=> x: paid discount

-- redshift: an alias of a window, reused
select sum(amount) over (partition by status) as total, amount / total as share from orders
=> total: amount ?status; share: amount ?status

-- duckdb: a list of structs by index
with t as (select list({'a': paid, 'b': method} order by paid_at) as xs from payments) select xs[1].b as b from t
=> b: method ?paid_at

-- duckdb: a row by arg_max
select unnest(arg_max(r, refunded)) from refunds r
=> order_id: refunds.order_id ?refunded; refunded; reason: reason ?refunded

-- duckdb: a struct's star with exclude
select device.* exclude (os) from events
=> model: device

-- trino: unnest of a built map
select k, v from targets cross join unnest(map(array['a', 'b'], array[q1, q2])) t (k, v)
=> k: ?q1 ?q2; v: q1 q2

-- trino: unnest of zipped arrays
select a, b from events cross join unnest(zip(tags, scores)) t (a, b)
=> a: tags ?scores; b: scores ?tags

-- clickhouse: an alias that hides its column
select amount + discount as amount, amount * 2 as twice from orders
=> amount: amount discount; twice: amount discount

-- tsql: apply with a column list and top
select x.p from orders o outer apply (select top 1 paid from payments where order_id = o.id order by paid_at) x (p)
=> p: paid
