-- duckdb: predicates and formulas
select id from orders where amount between «1 and 5→5 and 1»
select id from orders where «not (id = 1 and status = 'a')→id <> 1 and status <> 'a'»
select id from orders where status = «'a'→'A'»
select id from orders where id «in→not in» (select order_id from refunds)
select id from orders where status «like→not like» 'a'
select id from orders where (id > 1) is «not true→false»
select id from orders where id «<>→is distinct from» 1
select «amount - discount→discount - amount» as a from orders
select id «/→//» 2 as a from orders
select coalesce(«amount, discount→discount, amount») as a from orders
select «coalesce(amount, 0)→case when discount is null then 0 else amount end» as a from orders
select «status || 'a'→concat(status, 'a')» as a from orders
select «cast→try_cast»(status as int) as a from orders
select «amount→amount::int» as a from orders
select «created_at→created_at::date» as a from orders
select amount::decimal(10, «2→3») as a from orders
select «log→ln»(amount) as a from orders
select payload «->→->>» 'a' as a from events
select payload ->> «'a'→'A'» as a from events
select list_reduce(scores, (x, y) -> «x - y→y - x») as a from events
select list_transform(scores, x -> list_transform(scores, y -> «x→y»)) as a from events
select «range→generate_series»(1, id) as a from orders
select date_diff('day', created_at, «created_at→now()») as a from orders
select date_diff(«status→'status'», created_at, created_at) as a from orders
select regexp_replace(status, 'a', 'b'«→, 'g'») as a from orders

-- duckdb: aggregates and windows
select count(«*→status») as a from orders
select count(«→distinct »status) as a from orders
select «list(amount) filter (where id > 1)→list(case when id > 1 then amount end)» as a from orders
select string_agg(status, ',' order by id«→ desc») as a from orders
select last_value(amount«→ ignore nulls») over (order by id) as a from orders
select sum(amount) over (order by id «rows→range» 1 preceding) as a from orders
select sum(amount) over (order by id rows 1 preceding«→ exclude current row») as a from orders
select rank() over (order by id«→ nulls first») as a from orders
select count(*) over () as a from orders «where→qualify» id > 1
select 1 as a from (select * from orders«→ where id > 1») having count(*) > 1
select status from orders group by «status→rollup (status)»
select n from (select 1 as n«→, product(id) as p» from orders)
select histogram_exact(id, [1]) as a from (select * from orders order by «id→amount»)
select id from orders order by «id→amount» limit 1
select id from orders limit 10«→%»
select distinct on (status) id from orders order by «id→amount»

-- duckdb: joins
select «a→b».title from staff a join staff b on a.boss_id = b.staff_id
select «a→b».status from orders a, (select distinct status from orders) b
select «a→b».x from (select 1 as x from orders union all select 2 from staff) a, (select 1 as x from payments union all select 2 from refunds) b
select «a→b».x from (values (1), (2)) a (x), (select 1 as x union all select 2) b
select a.title from staff a, staff b where «a→b».boss_id = 1
select name from orders o left join customers c on c.id = o.customer_id «and→where» country = 'x'
select name from orders o left join customers c on c.id = o.customer_id «and→where» amount > 1
select «coalesce(name, 'x')→n» as n from orders o left join (select *, coalesce(name, 'x') as n from customers) c on c.id = o.customer_id
select name from «orders o left join customers c→customers c left join orders o» on c.id = o.customer_id
select «c→d».name from orders o left join customers c on c.id = o.customer_id left join customers d on d.id = o.id
select «count(*) over ()→n» as n from orders join (select *, count(*) over () as n from customers) c on true
select name from customers c left join «(→»orders o «→on o.customer_id = c.id »join payments p on p.order_id = o.id«) on o.customer_id = c.id→»
select «a→b».title from orders left join (staff a join staff b on a.boss_id = b.staff_id) on true
select reason from orders«,→ cross join» payments p right join refunds r on r.order_id = p.order_id
select id from orders left join (select distinct name from customers«→ where id > 1») c on status collate nocase = c.name
select * from ((select status, amount from orders) pivot («sum→max»(amount) for status in ('a'))) p
select * from ((select id from orders) a join staff on «true→id = 1») j
select id from orders«→ using sample 1»
select * from (select id from orders)«→ tablesample (1 rows)»

-- duckdb: recursion
with recursive r (a, b) «→using key (a) »as (select 1, 2 union select a, b + 1 from r where b < 3) select * from r
with recursive r (a) as (select 1 union «all→» select a from r) select * from r

-- postgres: options that the parser folds
select to_char(created_at, «'Mon'→'MON'») as a from orders
select to_char(created_at, «'Day'→'day'») as a from orders
select to_char(created_at, «'WW'→'IW'») as a from orders
select date_trunc('day', created_at, «'UTC'→'CET'») as a from orders
select json_extract_path_text(payload, kind, «'a'→'b'») as a from events
select r.«a→b» from events, jsonb_to_recordset(payload) r («a text, b text→b text, a text»)
select r.a from events, jsonb_to_recordset(payload) r (a «int→numeric»)
select id from orders where id between «→symmetric »1 and 0
select id from orders where status «not like→like» any (array['a'])
select id from orders where «status not like→not status like» any (array['a', 'b'])
select id from orders where «not id =→id <>» any (array[1, 2])
select id from orders where status «~→~*» 'a'
select id from orders order by id fetch first 1 rows «only→with ties»
select status from orders group by «→distinct »rollup (status), rollup (status)
select id from «→only »orders
select status::«char→text» as a from orders
select status::varchar«→(3)» as a from orders
select amount::«real→float» as a from orders
select created_at::«timestamp→timestamptz» as a from orders
select «now()→clock_timestamp()» as a
select trim(«leading→trailing» 'a' from status) as a from orders
select id from orders intersect «→all »select order_id from refunds
with recursive r (a, b) as (select 1, 2 union all select b, a from r) cycle «a→b» set c using p select a from r

-- snowflake: options
select amount from orders o, customers c where c.id«→(+)» = o.customer_id
select name from orders o, «customers→(select * from customers where country = 'x')» c where c.id(+) = o.customer_id« and country = 'x'→»
select payload:«a→A» as a from events
select f.value from events, lateral flatten(input => payload«→, outer => true») f
select «div0→div0null»(amount, discount) as a from orders
select «greatest→greatest_ignore_nulls»(amount, discount) as a from orders
select «object_construct→object_construct_keep_null»('a', id) as a from orders
select «to_date→try_to_date»(status) as a from orders
select created_at::«timestamp_ntz→timestamp_ltz» as a from orders
select to_char(created_at, «'MON'→'mon'») as a from orders
select nth_value(id, 2) from «first→last» over (order by id) as a from orders
select random(«1→2») as a
select * from targets unpivot «→include nulls »(v for k in (q1, q2))
select * from orders match_recognize (order by id measures count(*) as n pattern (a«+→*») define a as amount > 1)
select * from orders match_recognize (order by id measures sum(«a→b».amount) as n pattern (a b) define a as amount > 1)
select id from orders at (offset => «-1→-2»)

-- bigquery: options
select scores[«offset→ordinal»(1)] as a from events
select scores[«offset→safe_offset»(1)] as a from events
select «→safe.»substr(kind, 1) as a from events
select date_trunc(date(created_at), week«→(monday)») as a from orders
select date_diff(date(created_at), current_date, week(«sunday→monday»)) as a from orders
select timestamp_trunc(created_at, day«→, 'CET'») as a from orders
select cast(created_at as «datetime→timestamp») as a from orders
select to_json(id«→, stringify_wide_numbers => true») as a from orders
select array_agg(id«→ ignore nulls») as a from orders
select to_json_string(struct(id as «a→b»)) as a from orders

-- databricks: options
select count(1«→, status») as a from orders
select first(status«→, true») as a from orders
select «explode→explode_outer»(tags) as a from events
select t from events lateral view «→outer »explode(tags) v as t
select id from orders «sort→cluster» by «id→amount» limit 1
select array_sort(scores«→, (x, y) -> y - x») as a from events
select «datediff(→datediff(day, »created_at, created_at) as a from orders
select date_format(created_at, «'E'→'EEEE'») as a from orders

-- clickhouse: options
select id from orders limit 1 by «id→status»
select id from orders«→ final»
select toStartOfWeek(created_at«→, 1») as a from orders
select toStartOfWeek(created_at, 1, «'UTC'→'CET'») as a from orders
select «quantile(0.5)→quantile(0.9)»(amount) as a from orders
select «length→lengthUTF8»(status) as a from orders
select «status in ('a')→status = 'a'» as a from orders
select paid from orders «any→all» left join payments on id = order_id
select id from orders«→ settings join_use_nulls = 1»
select t from events «→left »array join tags as t
select cast(id as «Int32→Nullable(Int32)») as a from orders

-- tsql: options
select top 1 «→percent »id from orders
select «status + 'a'→'a' + status» as a from orders
select convert(varchar, created_at, «101→103») as a from orders
select «isnull→coalesce»(status, 'long') as a from orders
select «status→cast(status as varchar)» as a from orders
select datepart(«week→iso_week», created_at) as a from orders
select datename(«month→weekday», created_at) as a from orders
select format(created_at, «'d'→'D'») as a from orders
select (select status as «a→b» from orders for json path) as a

-- mysql: options
select date_format(created_at, «'%u'→'%v'») as a from orders
select week(created_at«→, 1») as a from orders
select «length→char_length»(status) as a from orders
select id from orders where «→binary »status = 'a'
select id from orders limit «1, 2→2, 1»

-- trino: options
select «scores[1]→element_at(scores, 1)» as a from events
with function f(x int) returns int return x + «1→2» select f(id) as a from orders
select approx_percentile(amount, «0.5→0.9») as a from orders

-- duckdb postgres: flags
select «paid→paid is true» as sure from (select amount > 0 as paid from orders) o
select id from (select id, amount > 0 as paid from orders) o where «not paid→paid is not true»

-- duckdb postgres: a sum of no rows is null, and a count is 0
select «sum(case when amount > 1 then 1 else 0 end)→count(*) filter (where amount > 1)» as a from orders
select «sum(case when amount > 1 then 1 else 0 end)→count(*) filter (where amount > 1)» as a from orders group by rollup (status)
select «sum(case when amount > 1 then 1 else 0 end)→count(*) filter (where amount > 1)» as a from orders group by ()
select «sum(case when amount > 1 then 1 end)→count(*) filter (where amount > 1)» as a from orders group by status
select «sum(case when id > 1 then 1 else 0 end) filter (where id > 2)→count(*) filter (where id > 1 and id > 2)» as a from orders group by status
select «sum→count»(case when amount > 1 then 1 else 0 end) as a from orders group by status
select «sum(case when id > 1 then 1 else 0 end)→count(case when id > 1 then 1 end)» over (order by id rows between 2 preceding and 1 preceding) as a from orders group by id

-- duckdb snowflake: count_if of no rows may be null
select «count_if(amount > 1)→count(case when amount > 1 then 1 end)» as a from orders

-- postgres: a cast within a kind can round
select amount«→::numeric(10, 2)» as a from orders
select amount«→::float» as a from orders
select amount::«float→float(10)» as a from orders
select amount::«float→real» as a from orders
select coalesce(amount::numeric(10, 2), discount)«→::numeric(10, 2)» as a from orders
select lag(amount::numeric(10, 2), 1, discount) over (order by id)«→::numeric(10, 2)» as a from orders
select (amount::numeric(10, 2) * 1.5)«→::numeric(10, 2)» as a from orders
select created_at::timestamptz«→::timestamp» as a from orders
select «'01'→cast('01' as text)» as a union all select '1'

-- duckdb: float is narrower than double here
select amount::«float→double» as a from orders

-- duckdb bigquery: the case of a name becomes data
select to_json(t) as a from (select id as «k→K» from orders) t
select label from (select q1 as «a→A», q2 from targets) unpivot (n for label in (a, q2))

-- postgres: words that look like columns
select status is «nfc→nfd» normalized as a from orders
select status is «→not »normalized as a from orders
select «"user"→user» as a from (select status as "user" from orders) o
