-- snowflake: flatten of a flatten
select b.value:code::string as code, a.key as k from events e, lateral flatten(input => e.payload, outer => true) a, lateral flatten(a.value:parts) b
=> code: payload; k: payload

-- snowflake: flatten without an alias
select kind, value::string as tag, index as n from events, lateral flatten(input => tags)
=> kind; tag: tags; n: ?tags

-- snowflake: flatten with a column list
select f.v as v from events, lateral flatten(input => split(kind, ',')) as f (s, k, p, i, v, t)
=> v: kind

-- snowflake: split to table
select s.value as part, t.value as word from customers c, lateral split_to_table(c.email, '@') s, table(strtok_split_to_table(c.name, ' ')) t
=> part: email; word: name

-- snowflake: pivot names keep their quotes
select customer_id, "'paid'" as a, "'open'" as b from (select customer_id, status, amount from orders) pivot (sum(amount) for status in ('paid', 'open'))
=> customer_id; a: amount ?status; b: amount ?status

-- snowflake: pivot with aliases and a default
select * from (select customer_id, status, amount from orders) pivot (sum(amount) for status in ('paid' as done, 'open' as due) default on null (0)) p
=> customer_id; done: amount ?status; due: amount ?status

-- snowflake: pivot on numbers
select "1" as one from (select status, customer_id, amount from orders) pivot (max(amount) for customer_id in (1, 2))
=> one: amount ?customer_id

-- snowflake: two unpivots
select region, goal, cost from targets unpivot (goal for a in (q1, q2)) unpivot (cost for b in (c1, c2))
=> region; goal: q1 q2; cost: c1 c2

-- snowflake: pivot after a join
select name, x from (select id, name from customers) c join (select customer_id, status, amount from orders) o on o.customer_id = c.id pivot (sum(amount) for status in ('paid' as x))
=> name; x: amount ?status

-- snowflake: match recognize
select * from orders match_recognize (partition by customer_id order by created_at measures first(created_at) as began, sum(up.amount) as total, match_number() as n one row per match pattern (strt up+) define up as amount > lag(amount))
=> customer_id; began: created_at; total: amount; n:

-- snowflake: match recognize of all rows
select m.status, m.label from orders match_recognize (order by created_at measures classifier() as label all rows per match pattern (a b*) define b as b.amount > 1) m
=> status; label:

-- snowflake: star with ilike and replace
select * ilike 'q%' replace (q1 + c1 as q1) from targets
=> q1: q1 c1; q2

-- snowflake: stars with unbracketed modifiers
select c.* exclude id rename name as who, r.* exclude (order_id, reason) from customers c join refunds r on r.order_id = c.id
=> who: name; email; country; refunded

-- snowflake: replace and rename of one column
select * replace (refunded * order_id as refunded) rename refunded as x from refunds
=> order_id: refunds.order_id; x: refunded refunds.order_id; reason

-- snowflake: object of one table's star
select object_construct_keep_null(r.*) as doc, hash(* exclude (reason, paid, method, paid_at)) as h from refunds r join payments p using (order_id)
=> doc: refunds.order_id refunded reason; h: refunds.order_id refunded ?payments.order_id

-- snowflake: object constant with a wildcard
select {* exclude reason} as doc, {'a': reason} as small from refunds
=> doc: refunds.order_id refunded; small: reason

-- snowflake: connect by
select title, level as depth, sys_connect_by_path(title, '/') as trail, connect_by_root title as top from staff start with boss_id is null connect by boss_id = prior staff_id
=> title; depth:; trail: title; top: title

-- snowflake: asof join
select o.amount, p.paid from orders o asof join payments p match_condition (o.created_at >= p.paid_at) on o.id = p.order_id
=> amount; paid

-- snowflake: positions and values
select $2 as b, column1 as a from values (1, 'x'), (2, 'y')
=> b:; a:

-- snowflake: generator
select dateadd(day, seq4(), '2020-01-01') as d from table(generator(rowcount => 10))
=> d:

-- snowflake: identifier and table literals
select identifier('amount') as a, r.reason from identifier('db.raw.orders') join table('db.raw.refunds') r on r.order_id = id
=> a: amount; reason

-- snowflake: units in many functions
select timestampdiff(minute, created_at, paid_at) as a, date_part(epoch_second, paid_at) as b, last_day(created_at, week) as c, time_slice(paid_at, 4, 'week') as d, trunc(paid_at, month) as e from orders, payments
=> a: created_at paid_at; b: paid_at; c: created_at; d: paid_at; e: paid_at

-- snowflake: typed lambdas
select filter(scores, s int -> s > event_id) as a, reduce(scores, 0, (acc, kind) -> acc + kind) as b, transform(items, i -> i:sku) as c from events
=> a: scores event_id; b: scores; c: items

-- snowflake: alias in where, group and qualify
select date_trunc(month, created_at) as m, sum(amount) as total, total / sum(total) over () as share from orders where m > '2020-01-01' group by m qualify share > 0
=> m: created_at; total: amount; share: amount

-- snowflake tsql: recursion without the keyword
with t (a, b) as (select staff_id, title from staff union all select s.boss_id, t.b from staff s join t on t.a = s.staff_id) select a, b from t
=> a: staff_id boss_id; b: title

-- snowflake: time travel and minus
select amount from orders at (offset => -60) minus select paid from payments sample (10)
=> amount: amount ?paid

-- snowflake: a key of a built object
with t as (select object_construct('a', name, 'b', email) as o from customers) select o:a::string as a from t
=> a: name ?email
