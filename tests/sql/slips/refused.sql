-- postgres redshift trino databricks tsql: a comma after the select list
select id, amount, from orders => a comma stands right before FROM

-- postgres duckdb snowflake bigquery clickhouse redshift: what no warehouse reads
select id from orders; => it ends in a semicolon
select id,, amount from orders => a comma stands right after `,`
select status from orders group by status where id > 1 => WHERE must come before GROUP BY
select id from orders where amount > 1, => a comma stands right before the end
select id from orders where amount between 1 2 => BETWEEN has no AND
select case when id > 1 5 else 0 end as x from orders => WHEN has no THEN
select id as, amount from orders => no name follows AS
select cast(id as int from orders => a bracket is never closed
select id from orders where sum(amount) > 1 => an aggregate cannot stand in WHERE
select id from orders where row_number() over (order by id) = 1 => a window function cannot stand in WHERE
select o.id from orders o join payments p on max(p.paid) = o.amount => an aggregate cannot stand in ON
select sum(max(amount)) as x from orders => an aggregate cannot stand inside an aggregate
select row_number() as n from orders => row_number() needs an OVER clause

-- postgres duckdb snowflake bigquery: grouping
select status, amount + sum(discount) as x from orders group by status => column amount is neither grouped nor aggregated
select status from orders group by status having amount > 1 => column amount is neither grouped nor aggregated
select status from orders group by status order by amount => column amount is neither grouped nor aggregated
select amount from orders group by amount + 1 => column amount is neither grouped nor aggregated
select sum(amount) over () as x from orders group by status => column amount is neither grouped nor aggregated
select status from orders group by status, sum(amount) => an aggregate cannot stand in GROUP BY

-- duckdb snowflake: an alias that brings an aggregate into WHERE
select status, sum(amount) as total from orders where total > 1 group by 1 => total is an aggregate

-- postgres duckdb: what both refuse
select o.id from orders o join payments p where p.paid > 1 => a JOIN has no ON
with order_s as (select 1 as id) select id from orders => no CTE is called orders
select status from orders group group by status => GROUP is a keyword
select cast(id as text, ) as x from orders => a comma stands right before `)`
with a as (select 1 as x), a as (select 2 as x) select x from a => two of its CTEs are called a
select id from orders where status in ('a' 'b') => a comma is missing between two strings
select date_trunc(month, created_at) as m from orders => a unit of time needs single quotes
select split_part(status, ',') as x from orders => split_part() does not take 2 arguments
select cast(id as varhcar) as x from orders => this warehouse has no type varhcar
select id from orders order by id union all select id from orders => needs brackets to be sorted

-- postgres: what other warehouses have
select id from orders qualify row_number() over (order by id) = 1 => this warehouse has no QUALIFY
select status, count(*) as n from orders group by all => this warehouse has no GROUP BY ALL
select * except (id) from orders => cannot leave columns out
select status, sum(amount) as total from orders group by 1 having total > 1 => column total does not exist
select distinct status from orders order by amount => ORDER BY can only use what is selected
select distinct on (status) id from orders order by amount => must start with the keys of DISTINCT ON
select id from orders where status not null => IS is missing
select count(*) filter (id > 1) as n from orders => FILTER has no WHERE
select id::string as x from orders => this warehouse has no type string
select created_at - interval 1 day as x from orders => an INTERVAL needs quotes
select count(distinct id) over () as n from orders => no DISTINCT in a window function

-- duckdb: structs and lists
select device / 2 as x from events => / cannot take struct
select device > 1 as x from events => > cannot take struct and number
select [event_id, kind] as x from events => ARRAY cannot take number and text
select n from (select 'a' as k, id from orders) unpivot (n for label in (k, id)) => UNPIVOT cannot take text and number

-- duckdb: an alias of a later item
select b + 1 as a, id as b from orders => column b is used before it is defined

-- duckdb: a union by name
select 1 as id, * from orders union all by name select id from orders => has id twice

-- postgres: a truncated date is a timestamp
select date_trunc('month', created_at::date) + 1 as x from orders => + cannot take timestamp and number

-- postgres: floats
select round(amount::float * 2, 2) as x from orders => ROUND cannot take a floating-point number
select round(avg(id::double precision), 1) as x from orders => ROUND cannot take a floating-point number
select round(date_part('epoch', created_at) / 60, 1) as x from orders => ROUND cannot take a floating-point number

-- bigquery: its own
select cast(id as varchar) as x from orders => this warehouse has no type varchar
select datetime(created_at, 'UTC') > timestamp_sub(current_timestamp(), interval 7 day) as x from orders => > cannot take timestamp and datetime
select cast(created_at as timestamp) >= current_date() as x from orders => >= cannot take timestamp and date

-- postgres duckdb: types that only sqlglot's tables give
select sum(chr(id)) as x from orders => SUM cannot take text
select to_hex(id) + 1 as x from orders => + cannot take text

-- postgres duckdb: a sign before what is no number
select created_at + + interval '1 day' as x from orders => a stray `+`
select created_at - + '1 day'::interval as x from orders => a stray `+`
select id from orders where created_at > + date '2025-01-01' => a stray `+`
select + timestamp '2025-01-01' as x => a stray `+`

-- mysql tsql: a subquery needs an alias
select id from (select id from orders) => a subquery in FROM has no alias
select id from orders join (select order_id from payments) on id = order_id => a subquery in FROM has no alias

-- postgres: words that are columns here
select "user" from orders => column user does not exist
select o.user from orders o => column user does not exist
select id from orders where not normalized => column normalized does not exist
select gone is normalized as x from orders => column gone does not exist

-- bigquery snowflake: no keyword for the login
select user from orders => column user does not exist
