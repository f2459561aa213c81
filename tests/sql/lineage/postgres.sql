-- postgres: unnest of two arrays with ordinality
select u.* from events, unnest(tags, scores) with ordinality as u (t, s, n)
=> t: tags; s: scores; n: ?tags ?scores

-- postgres: rows from
select u.t, u.k from events, rows from (unnest(tags), jsonb_object_keys(payload)) as u (t, k)
=> t: tags; k: payload

-- postgres: set-returning functions in the list
select unnest(tags), jsonb_array_elements(payload) ->> 'a' as a, (jsonb_each(payload)).*, generate_series(1, event_id) from events
=> unnest: tags; a: payload; key: payload; value: payload; generate_series: event_id

-- postgres: an alias stands for the element
select el ->> 'a' as a, el.value as v, d::date as day from events, jsonb_array_elements(payload) el, generate_series(1, event_id) d
=> a: payload; v: payload; day: event_id

-- postgres: an element with ordinality
select x.value as v, x.ordinality as n, w from events, jsonb_array_elements_text(payload) with ordinality x, regexp_split_to_table(kind, ' ') w
=> v: payload; n: ?payload; w: kind

-- postgres: lateral values unpivot
select region, v.* from targets t cross join lateral (values ('a', t.q1), ('b', t.q2)) v (period, goal)
=> region; period:; goal: q1 q2

-- postgres: whole rows
select to_jsonb(r) - 'reason' as j, (r).refunded, row_to_json(r.*) as k from refunds r
=> j: refunds.order_id refunded reason; refunded; k: refunds.order_id refunded reason

-- postgres: default names
select count(*), max(amount), coalesce(status, 'x'), created_at::date, case when id > 1 then 1 end, string_agg(status, ','), date_trunc('day', created_at), now(), extract(year from created_at), bool_or(true), (select paid from payments limit 1) from orders group by status, created_at, id
=> count:; max: amount; coalesce: status; created_at; case: ?orders.id; string_agg: status; date_trunc: created_at; now:; extract: created_at; bool_or:; paid

-- postgres mysql snowflake: joins in brackets
select name, amount, paid from customers c left join (orders o join payments p on p.order_id = o.id) on o.customer_id = c.id
=> name; amount; paid

-- postgres: joins in brackets first
select name, p.paid from ((customers c join orders o on o.customer_id = c.id) left join payments p on p.order_id = o.id)
=> name; paid

-- postgres tsql: nested joins
select c.name, o.amount, p.paid from customers c left join orders o join payments p on p.order_id = o.id on o.customer_id = c.id
=> name; amount; paid

-- postgres: an alias on bracketed joins
select j.* from (payments join refunds using (order_id)) j
=> order_id: payments.order_id ?refunds.order_id; paid; method; paid_at; refunded; reason

-- postgres: using inside and outside brackets
select order_id from (select id as order_id from orders) o right join (payments full join refunds using (order_id)) using (order_id)
=> order_id: payments.order_id refunds.order_id ?orders.id

-- postgres: a later CTE used first
with recursive a as (select x from b), b as (select amount as x from orders) select x from a
=> x: amount

-- postgres: recursion that swaps columns
with recursive r (a, b, c) as (select q1, q2, c1 from targets union all select b, c, a from r) select a from r
=> a: q1 q2 c1

-- postgres: search and cycle
with recursive r as (select staff_id from staff union all select s.staff_id from staff s join r on s.boss_id = r.staff_id) cycle staff_id set looped using trail select staff_id, looped from r
=> staff_id; looped: ?staff_id

-- postgres: table as a query
with t as (table refunds) select reason from t
=> reason

-- postgres: grouping sets and ordered aggregates
select status, grouping(status) as g, percentile_cont(0.5) within group (order by amount) as m, mode() within group (order by discount) as d from orders group by rollup (status)
=> status; g: ?status; m: amount; d: discount

-- postgres: array subquery and any
select array(select method from payments p where p.order_id = o.id) as ms, id = any(select order_id from refunds) as r from orders o
=> ms: method; r: orders.id ?refunds.order_id

-- postgres: grouped by a primary key
select c.id, c.name, count(*) as n from customers c join orders o on o.customer_id = c.id group by c.id
=> id: customers.id; name; n:

-- postgres: natural join
select * from payments natural left join refunds
=> order_id: payments.order_id ?refunds.order_id; paid; method; paid_at; refunded; reason

-- postgres: chained windows
select sum(amount) over (w2 rows 2 preceding) as s from orders window w1 as (partition by status), w2 as (w1 order by created_at)
=> s: amount ?status ?created_at

-- postgres: named arguments and collations
select make_interval(days => id) as i, name collate "C" as n, now() at time zone country as z from customers
=> i: customers.id; n: name; z: country

-- redshift: unpivot of a super object
select k, v from events e, unpivot e.payload as v at k
=> k: payload; v: payload

-- redshift: nested iteration with positions
select p.code, n from events e, e.payload.lines as l at n, l.parts p
=> code: payload; n: ?payload

-- redshift: left join to an array
select t as tag, e.payload.a[0].b as b from events e left join e.tags t on true
=> tag: tags; b: payload

-- redshift: pivot
select * from (select customer_id, status, amount from orders) pivot (sum(amount) for status in ('paid', 'Open'))
=> customer_id; paid: amount ?status; open: amount ?status

-- redshift: top, exclude and units
select top 5 * exclude (id, customer_id, amount, discount, status) from (select *, datediff(d, created_at, getdate()) as age, date_part(dow, created_at) as w from orders)
=> created_at; age: created_at; w: created_at
