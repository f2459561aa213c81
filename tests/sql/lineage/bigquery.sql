-- bigquery: unnest with an offset
select tag, n from events left join unnest(tags) as tag with offset as n
=> tag: tags; n: ?tags

-- bigquery: a bare offset
select tag, offset from events, unnest(tags) tag with offset
=> tag: tags; offset: ?tags

-- bigquery: star of an unnested struct
select e.kind, i.* except (qty) from events e, unnest(e.items) i
=> kind; sku: items

-- bigquery: unnest of built structs
select m.label, m.v from targets, unnest([struct('a' as label, q1 as v), struct('b', q2)]) m
=> label:; v: q1 q2

-- bigquery: unnest of a typed array of tuples
select label, v from targets, unnest(array<struct<label string, v int64>>[('a', q1), ('b', q2)])
=> label:; v: q1 q2

-- bigquery: array of select as struct
with t as (select array(select as struct i.sku as s, event_id as e from unnest(items) i) as xs from events) select x.s, x.e from t, unnest(xs) x
=> s: items; e: event_id

-- bigquery: select as value
select as value struct(name as who, email as mail) from customers
=> who: name; mail: email

-- bigquery: latest row as a value
select as value array_agg(r order by refunded desc limit 1)[offset(0)] from refunds r group by order_id
=> order_id: refunds.order_id ?refunded; refunded; reason: reason ?refunded

-- bigquery: dbt_utils deduplicate
select unique.* from (select array_agg(original order by refunded desc limit 1)[offset(0)] unique from refunds original group by order_id)
=> order_id: refunds.order_id ?refunded; refunded; reason: reason ?refunded

-- bigquery: struct through a union
with t as (select struct(name as a, email as b) as s from customers union all select struct(reason as a, 'x' as b) from refunds) select s.a, s.b from t
=> a: name reason; b: email

-- bigquery: struct through a cast
with t as (select cast(struct(name, email) as struct<a string, b string>) as s from customers) select s.b from t
=> b: email

-- bigquery: typed struct
with t as (select struct<a string, b string>(name, email) as s from customers) select s.a from t
=> a: name

-- bigquery: struct through if and coalesce
with t as (select if(id > 1, struct(name as a, email as b), null) as s, coalesce(struct(name as a, id as b), struct(country as a, 1 as b)) as u from customers) select s.a, u.a as c from t
=> a: name ?customers.id; c: name country

-- bigquery: nested struct
with t as (select struct(struct(name as n, email as e) as who, country) as s from customers) select s.who.e, t.s.country, s.who.* except (e) from t
=> e: email; country; n: name

-- bigquery: star of a scalar struct subquery
select (select as struct paid, method from payments p where p.order_id = o.id limit 1).* from orders o
=> paid; method

-- bigquery: pivot with two aggregates
select * from (select customer_id, status, amount, discount from orders) pivot (sum(amount) as a, max(discount) as d for status in ('paid', 'open' as due))
=> customer_id; a_paid: amount ?status; d_paid: discount ?status; a_due: amount ?status; d_due: discount ?status

-- bigquery: pivot on numbers
select * from (select status, customer_id, amount from orders) pivot (sum(amount) for customer_id in (1, 2))
=> status; _1: amount ?customer_id; _2: amount ?customer_id

-- bigquery: unpivot of pairs
select * from targets unpivot ((goal, cost) for period in ((q1, c1) as 'one', (q2, c2) as 'two'))
=> region; goal: q1 q2; cost: c1 c2; period:

-- bigquery: union by name
select order_id, paid from payments full outer union all by name select reason, order_id from refunds
=> order_id: payments.order_id refunds.order_id; paid; reason

-- bigquery: union corresponding
select order_id, paid from payments union all corresponding select reason, order_id from refunds
=> order_id: payments.order_id refunds.order_id

-- bigquery: safe functions and namespaces
select safe.parse_date('%F', name) as a, net.host(email) as b, `p.d.f`(country) as c, d.f(id) as e from customers
=> a: name; b: email; c: country; e: customers.id

-- bigquery: date parts
select date_trunc(date(created_at), week(monday)) as a, extract(date from created_at at time zone status) as b, date_diff(created_at, current_date, isoweek) as c, last_day(created_at, month) as d from orders
=> a: created_at; b: created_at status; c: created_at; d: created_at

-- bigquery: in unnest and exists
select 'a' in unnest(tags) as a, exists(select 1 from unnest(items) where qty > 1) as b, (select sum(s) from e.scores s) as c from events e
=> a: tags; b: ?items; c: scores

-- bigquery: a row as json
select to_json_string(r) as j, farm_fingerprint(to_json_string((select as struct r.* except (reason)))) as h from refunds r
=> j: refunds.order_id refunded reason; h: refunds.order_id refunded

-- bigquery: pipe syntax
from orders |> where amount > 0 |> extend amount - discount as net |> aggregate sum(net) as total group by status
=> status; total: amount discount

-- bigquery: json fields and any_value having
select json_value(payload.a.b[0]) as a, any_value(kind having max event_id) as k from events group by 1
=> a: payload; k: kind ?event_id

-- bigquery: left join of an implicit unnest
select i.sku, items[safe_offset(0)].qty from events e left join e.items as i
=> sku: items; qty: items
