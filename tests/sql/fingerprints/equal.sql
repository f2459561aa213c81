-- duckdb: names
select «o→x».amount from orders «o→as x»
select amount from orders ;; with a as (select * from orders), b as (select amount as z from a) select z as amount from b
select «with_tax→amount * 2» as x from (select *, amount * 2 as with_tax from orders)
select amount * 2 as a, «a→amount * 2» + 1 as b from orders
«→with unused as (select 1) »select id from orders
select list_transform(scores, «x -> x + 1→y -> y + 1») as a from events

-- duckdb postgres: predicates
select id from orders where «amount between 1 and 5→amount >= 1 and amount <= 5»
select «amount between 1 and 5 and id > 0→id > 0 and 1 <= amount and amount <= 5» as a from orders
select id from orders where «status in ('a', 'b')→status = 'b' or status = 'a'»
select id from orders where «status in ('a')→status = 'a'»
select id from orders where «status not in ('a', 'b')→status <> 'a' and status != 'b'»
select id from orders where «not (status = 'a')→status <> 'a'»
select id from orders where «not (status is null)→status is not null»
select id from orders where «not status like 'a%'→status not like 'a%'»
select id from orders where «not (id = 1 or status = 'a')→id <> 1 and status <> 'a'»
select id from orders where «1 = 1 and →»id > 1
select id from orders where id > 1 and amount > 1 ;; select id from (select * from orders where amount > 1) t where id > 1

-- duckdb snowflake: formulas
select «id::varchar→cast(id as text)» as a from orders
select «if(id > 1, 'a', 'b')→case when id > 1 then 'a' else 'b' end» as a from orders
select case when id > 1 then 'a'« else null→» end as a from orders
select case «status when 'a'→when status = 'a'» then 1 end as a from orders
select case when id > 1 then 1 «else case when id > 0 then 2 end→when id > 0 then 2» end as a from orders
select «ifnull→coalesce»(amount, 0) as a from orders
select «coalesce(amount, coalesce(discount, 0))→coalesce(amount, discount, 0)» as a from orders
select «coalesce(amount, 0)→case when amount is null then 0 else amount end» as a from orders
select «coalesce(amount, 0)→case when amount is not null then amount else 0 end» as a from orders
select «nullif(amount, 0)→case when amount = 0 then null else amount end» as a from orders
select «amount * discount→(discount) * amount» as a from orders
select count(«*→1») as a from orders
select date_trunc(«'month'→'MONTH'», created_at) as a from orders
select created_at + interval «'1 day'→'1 days'» as a from orders

-- duckdb postgres: filtered aggregates
select «sum(amount) filter (where id > 1)→sum(case when id > 1 then amount end)» as a from orders
select «count(*) filter (where id > 1)→count(case when id > 1 then 1 end)» as a from orders
select «count(distinct id) filter (where id > 1)→count(distinct case when id > 1 then id end)» as a from orders

-- duckdb: redundant casts
select «status→cast(status as varchar)» as a, «id→id::integer» as b from orders
select «created_at::date→created_at::date::date» as a from orders
select «id > 1→(id > 1)::boolean» as a from orders

-- duckdb: grouping and windows
select status, sum(amount) as a from orders group by «1→status»
select status, id, sum(amount) as a from orders group by «all→id, status»
select «distinct →»status, id from orders« → group by 2, 1»
select status from orders group by 1 having sum(amount) > 1 ;; select status from (select status, sum(amount) as a from orders group by 1) where a > 1
select sum(amount) over «w→(partition by status order by id asc)» as a from orders« window w as (partition by status order by id)→»
select id from orders qualify row_number() over (partition by status order by id) = 1 ;; with n as (select *, row_number() over (partition by status order by id) as rn from orders) select id from n where rn = 1
select rank() over (order by sum(amount)) as r from orders group by status ;; select rank() over (order by a) as r from (select sum(amount) as a from orders group by status)
select id from orders« → order by amount»

-- duckdb: joins
select paid, reason from payments p «join→inner join» refunds r «using (order_id)→on r.order_id = p.order_id»
select order_id, reason from payments «left→left outer» join refunds using (order_id)
select name, amount from orders o«, → join »customers c «where→on» c.id = o.customer_id
select name, amount from «orders o join customers c→customers c join orders o» on c.id = o.customer_id
select name, paid from orders o «join customers c on c.id = o.customer_id join payments p on p.order_id = o.id→join payments p on p.order_id = o.id join customers c on c.id = o.customer_id»
select name from «orders→(select * from orders where amount > 1)» o join customers c on c.id = o.customer_id« where amount > 1→»
select name from orders o join «customers→(select * from customers where country = 'x')» c on c.id = o.customer_id« where country = 'x'→»
select «lower(name)→n» as n from orders o join «customers→(select id, lower(name) as n from customers)» c on c.id = o.customer_id
select name from orders o left join «customers→(select * from customers where country = 'x')» c on c.id = o.customer_id« and country = 'x'→»
select name from «orders→(select * from orders where amount > 1)» o left join customers c on c.id = o.customer_id« where amount > 1→»
select name, amount from «orders o left join customers c→customers c right join orders o» on c.id = o.customer_id
select amount from orders o« → left join (select order_id from payments group by 1) p on p.order_id = o.id»
with p as (select order_id, sum(paid) as s from payments group by 1) select s, name from orders o «left join p on p.order_id = o.id join customers c on c.id = customer_id→join customers c on c.id = customer_id left join p on p.order_id = o.id»
select name, paid from customers c join «(→»orders o «→on o.customer_id = c.id »join payments p on p.order_id = o.id«) on o.customer_id = c.id→»

-- duckdb: set operations
«select paid from payments union all select refunded from refunds→select refunded from refunds union all select paid from payments»
select paid from payments union select refunded from refunds ;; select distinct * from (select paid from payments union all select refunded from refunds)
«(→»select paid from payments union all select refunded from refunds«)→» union all select amount from orders

-- duckdb postgres: flags
select id from (select id, amount > 0 as paid from orders) o where «paid→paid = true»
select id from (select id, amount > 0 as paid from orders) o where «not paid→paid is false»
select «not paid→paid <> true» as unpaid from (select amount > 0 as paid from orders) o

-- duckdb postgres snowflake: counting the rows for which a condition holds
select status, «sum(case when amount > 1 then 1 else 0 end)→count(case when amount > 1 then 1 end)» as a from orders group by 1
select status, «sum(case when amount > 1 then 1 else 0 end)→count(*) filter (where amount > 1)» as a from orders group by status
select count(case when amount > 1 then «1→'yes'» end) as a from orders

-- bigquery trino databricks: count_if
select «count_if(amount > 1)→count(case when amount > 1 then 1 end)» as a from orders

-- postgres: a cast to the very type that a value has
select «amount→cast(amount as numeric)» as a from orders
select «'debit'→cast('debit' as text)» as a from orders
select amount::numeric(10, 2)«→::decimal(10,2)» as a from orders
select amount::«float→double precision» as a, id::«int4→integer» as b from orders
select amount::float8«→::double precision» as a from orders

-- snowflake: spellings of one type
select (amount * 2)::«number(38, 0)→int» as a, amount::«float→double» as b, created_at::«datetime→timestamp_ntz» as c from orders

-- duckdb: what a parent's order does not decide
select id from orders where id in (select order_id from payments«→ order by paid»)
select string_agg(status, ',' order by id) as a from (select * from orders«→ order by amount»)
