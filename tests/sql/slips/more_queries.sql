with months as (
    select date_trunc('month', paid_at) as paid_month, method, sum(paid) as paid, avg(fee) as mean_fee
    from @payments
    group by date_trunc('month', paid_at), method
)
select paid_month, method, paid - lag(paid) over (partition by method order by paid_month) as growth, mean_fee
from months
where paid is not null

select c.id as customer_id, c.email, min(o.ordered_at) as first_ordered_at, max(o.ordered_at) as last_ordered_at,
    count(o.id) as order_count, coalesce(sum(o.amount), 0) as lifetime_value
from @customers as c
left join @orders as o on o.customer_id = c.id and o.status <> 'returned'
group by c.id, c.email

select o.id, o.amount - coalesce(o.discount, 0) as net_amount, p.method, abs(o.amount - p.paid) as gap
from @orders o
full outer join @payments p on p.order_id = o.id
where o.id is null or p.order_id is null or o.amount <> p.paid

select id
from @customers
where is_active
except
select customer_id
from @orders
where ordered_at > now() - interval '90 days'

with source as (
    select * from @customers
),
renamed as (
    select
        id as customer_id,
        trim(name) as customer_name,
        lower(email) as email,
        coalesce(country, 'unknown') as country,
        cast(signed_up_on as timestamp) as signed_up_at
    from source
)
select * from renamed
where customer_id is not null

select customer_id, ntile(4) over (order by sum(amount)) as quartile, bool_or(status = 'returned') as has_returns,
    percentile_cont(0.5) within group (order by amount) as median_amount
from @orders
group by customer_id
having sum(amount) > 0 and min(amount) >= 0

select c.country, case when c.signed_up_on < date '2025-01-01' then 'old' else 'new' end as cohort, count(distinct c.id) as customers
from @customers c
join @orders o on o.customer_id = c.id
join @payments p on p.order_id = o.id
where p.method not like 'gift%'
group by 1, 2
order by customers desc
limit 20

select distinct on (customer_id) customer_id, id as last_order_id, substring(status, 1, 3) as status_code, floor(amount) as whole_amount
from @orders
where not exists (select 1 from @payments p where p.order_id = id and p.fee > 1.5)
order by customer_id, ordered_at desc

select method, paid_at::date as paid_on, least(sum(paid), 1000) as capped, round(100.0 * count(fee) / count(*), 1) as share_with_fee
from @payments
where paid_at between '2025-01-01' and '2025-12-31'
group by rollup (method, paid_at::date)
