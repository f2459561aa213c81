-- duckdb snowflake bigquery clickhouse: a comma after the select list
select id, amount, from orders

-- duckdb: commas after anything
with a as (select id, from orders,), select id in (1, 2,) as x from a group by id, order by id,

-- duckdb: a pattern is no struct
select q1 from targets where columns('^q') > 1

-- duckdb: a later alias that is not what is meant
select id + 1 as a, a as id, to_json(o) as j, 1 as o from orders o where a > 1
select list_transform(scores, x -> x + 1) as a, a as x from events
select [x for x in scores] as a, a as x from events

-- duckdb: a repeated name that a subquery has renamed
select * from (select id, id from orders) union all by name select id from orders

-- databricks trino: dbt writes no brackets round a view
select id from orders;

-- postgres duckdb snowflake bigquery: what looks like a slip
select sum(sum(amount)) over (partition by status order by max(id)) as x from orders group by status
select (amount + 1) * 2 as x, upper(status) as s from orders group by amount + 1, status order by x
select id from orders where amount > (select avg(amount) from orders) and id is not distinct from customer_id
select extract(year from created_at) as y, count(*) as n from orders group by 1 having count(*) > 1 order by n
select case when case when id > 1 then true end then 1 when id > 0 then case id when 1 then 2 end end as x from orders
select o.id from orders o cross join payments p left join (refunds r join staff s on true) on r.order_id = o.id
select sum(amount) over (order by id rows between 1 preceding and current row) as x from orders where id between 1 and 2

-- postgres: its own
select from orders
select id, status from orders group by id
select lower(status), count(*) from orders group by lower order by lower
select round(amount * 2, 2) as a, round(amount::float) as b, round(amount::float::numeric, 2) as c from orders
select round(avg(id), 1) as a, round(extract(epoch from max(created_at)) / 60, 1) as b from orders
select rank(3) within group (order by id) as r, string_agg(status, ',' order by id, amount) as s from orders
select distinct on (status, id) amount from orders order by id, status, amount
select substring(status from 1 for 2) as a, trim(from status) as b, id::my_enum as c from orders

-- snowflake: its own
select payload:from::string as a, payload:select as b from events
select o.id from orders o join payments p

-- bigquery: its own
select event_id from events e left join e.items left join unnest(tags) as tag
select datetime(created_at) > current_date() as a, timestamp(created_at) > '2025-01-01' as b from orders

-- clickhouse: its own
select cast(status as Enum('a' = 1, 'b' = 2)) as x from orders order by id limit 1 by status
select tag from events array join tags as tag

-- postgres redshift duckdb tsql: the name of the login
select user as a, id from orders where status <> USER

-- postgres: Unicode's normal forms
select status is normalized as a, status is not nfkd normalized as b, id as normalized from orders where status is nfc normalized

-- postgres duckdb: signs
select id + + 1 as a, created_at + - interval '1 day' as b, created_at + interval '1 day' as c from orders
select count(*) + '1'::int as a, max(created_at) + '1 day'::interval as b from orders

-- postgres mysql tsql: subqueries that have an alias
select o.id from ((select id from orders)) o cross join (values (1)) as v (a)
select o.id from ((select id from orders) o join payments p on o.id = p.order_id) where o.id in (select 1)

-- duckdb snowflake bigquery: a subquery needs no alias
select id from (select id from orders)
