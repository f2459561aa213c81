-- mysql: json table
select j.n, j.sku, j.part from events e, json_table(e.payload, '$[*]' columns (n for ordinality, sku varchar(9) path '$.sku', nested path '$.p[*]' columns (part int path '$'))) j
=> n: ?payload; sku: payload; part: payload

-- mysql: group concat and rollup
select status, group_concat(distinct amount order by created_at separator ',') as a from orders group by status with rollup having a <> ''
=> status; a: amount ?created_at

-- mysql: arrows, intervals and units
select payload ->> '$.a' as a, date_add(now(), interval event_id day) as b, timestampdiff(month, kind, now()) as c, convert(kind using utf8mb4) as d from events use index (i)
=> a: payload; b: event_id; c: kind; d: kind

-- mysql: straight join and a comma in brackets
select `Name`, paid from customers c straight_join orders o on o.customer_id = c.id left join (payments p, refunds r) on p.order_id = o.id and r.order_id = o.id
=> name; paid

-- mysql: a derived table with a column list
select d.b, match (name, email) against ('x' in boolean mode) as m from customers, lateral (select id, country) d (a, b)
=> b: country; m: name email

-- mysql: right join using
select order_id, 'x' as 'a b' from payments right join refunds using (order_id)
=> order_id: refunds.order_id ?payments.order_id; a b:

-- mysql: from dual
select 1 as one from dual
=> one:
