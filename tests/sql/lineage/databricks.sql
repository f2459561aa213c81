-- databricks spark: explode has a default name
select kind, explode(tags) from events
=> kind; col: tags

-- databricks: posexplode has default names
select posexplode(tags) from events
=> pos: ?tags; col: tags

-- databricks: explode of a map
select explode(attrs) from events
=> key: attrs; value: attrs

-- databricks: inline
select kind, inline(items) from events
=> kind; sku: items; qty: items

-- databricks: stack keeps its columns apart
select region, stack(2, 'a', q1, c1, 'b', q2, c2) as (period, goal, cost) from targets
=> region; period:; goal: q1 q2; cost: c1 c2

-- databricks: stack in a lateral view
select period, goal from targets lateral view stack(2, 'a', q1, 'b', q2) s as period, goal
=> period:; goal: q1 q2

-- databricks: lateral views with default names
select t.sku, m.key, p.pos from events lateral view inline(items) t lateral view explode(attrs) m lateral view posexplode_outer(tags) p
=> sku: items; key: attrs; pos: ?tags

-- databricks: inline of built structs
select a, b from targets lateral view inline(array(struct(q1, c1), struct(q2, c2))) t as a, b
=> a: q1 q2; b: c1 c2

-- databricks: json tuple
select j.a, j.b from events lateral view json_tuple(kind, 'a', 'b') j as a, b
=> a: kind; b: kind

-- databricks: lateral table function
select t.col, v.value from events e, lateral explode(e.tags) t, lateral variant_explode(e.payload) v
=> col: tags; value: payload

-- databricks: named struct
with t as (select named_struct('a', name, 'b', email) as s from customers) select s.b, s['a'] as a from t
=> b: email; a: name

-- databricks: collected structs
with t as (select collect_list(struct(paid, method)) as xs from payments) select x.method from t lateral view explode(xs) v as x
=> method

-- databricks: zipped arrays
select z.tags as t, z.scores as s from events lateral view explode(arrays_zip(tags, scores)) v as z
=> t: tags; s: scores

-- databricks: latest by max of a struct
select max_by(struct(paid, method), paid_at).method as m, max(struct(paid_at, paid)).paid as p from payments
=> m: method ?paid_at; p: paid ?paid_at

-- databricks: star of from_json
select j.* from (select from_json(kind, 'a int, b string') as j from events)
=> a: kind; b: kind

-- databricks: except of a field
select * except (device.os, payload, tags, scores, items, attrs) from events
=> event_id; kind; device

-- databricks: pivot with two aggregates
select * from (select customer_id, status, amount, discount from orders) pivot (sum(amount) as a, max(discount) as d for status in ('paid', 'open' as due))
=> customer_id; paid_a: amount ?status; paid_d: discount ?status; due_a: amount ?status; due_d: discount ?status

-- databricks: pivot on two columns
select * from (select customer_id, status, id, amount from orders) pivot (sum(amount) for (status, id) in (('a', 1) as x, ('b', 2) as y))
=> customer_id; x: amount ?status ?orders.id; y: amount ?status ?orders.id

-- databricks: semi and anti joins
select * from refunds left semi join orders on id = order_id left anti join payments using (order_id)
=> order_id: refunds.order_id; refunded; reason

-- databricks: lambdas and json paths
select aggregate(items, 0, (acc, i) -> acc + i.qty, acc -> acc * event_id) as a, payload:a.b::string as b, items.sku as c, exists(tags, t -> t = kind) as d from events
=> a: items event_id; b: payload; c: items; d: tags kind

-- databricks: time windows
select window.start as s, sum(amount) as total from orders group by window(created_at, '1 day')
=> s: created_at; total: amount

-- databricks: values and range
select col1, r.id from values (1, 2) cross join range(3) r
=> col1:; id:
