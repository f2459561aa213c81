select id as order_id, customer_id, lower(trim(status)) as status, amount / 100.0 as amount_eur, cast(ordered_at as date) as order_date
from @orders
where status <> 'test' and amount >= 0

with paid as (
    select order_id, sum(paid) as paid_total, max(paid_at) as last_paid_at
    from @payments
    where method in ('card', 'cash', 'voucher')
    group by order_id
)
select o.id, o.amount, coalesce(p.paid_total, 0) as paid_total, p.last_paid_at
from @orders o
left join paid p on p.order_id = o.id

select c.country, date_trunc('month', o.ordered_at) as order_month, count(*) as orders, round(avg(o.amount), 2) as mean_amount
from @orders as o
inner join @customers as c on c.id = o.customer_id
where o.ordered_at >= date '2024-01-01'
group by 1, 2
having count(*) > 1
order by 2 desc, 1

with ranked as (
    select id, customer_id, ordered_at, row_number() over (partition by customer_id order by ordered_at desc, id) as position
    from @orders
),
latest as (
    select customer_id, ordered_at as last_ordered_at
    from ranked
    where position = 1
)
select c.id, c.name, latest.last_ordered_at
from @customers c
left join latest on latest.customer_id = c.id

select id, case when amount > 100 then 'large' when amount between 10 and 100 then 'medium' else 'small' end as size_band,
    case status when 'returned' then true else false end as is_returned, nullif(discount, 0) as discount
from @orders

select order_id, paid as amount, 'payment' as kind, paid_at as happened_at
from @payments
union all
select id, -amount, 'order', ordered_at
from @orders
where status not in ('cancelled', 'test')

select c.id, c.name || ' <' || c.email || '>' as address, split_part(c.email, '@', 2) as email_domain, upper(left(c.country, 2)) as code
from @customers c
where exists (select 1 from @orders o where o.customer_id = c.id and o.amount > 5)
    and c.email like '%@%'

select distinct customer_id, status
from @orders
where customer_id in (select id from @customers where is_active)
order by customer_id

select customer_id, ordered_at, sum(amount) over (partition by customer_id order by ordered_at rows between unbounded preceding and current row) as running_total,
    lag(amount, 1) over (partition by customer_id order by ordered_at) as previous_amount
from @orders

select method, count(distinct order_id) as orders, sum(case when paid > 20 then 1 else 0 end) as large_payments,
    count(*) filter (where fee is null) as free_payments, string_agg(method, ', ' order by paid_at) as methods
from @payments
group by method

select id, extract(year from signed_up_on) as cohort, current_date - signed_up_on as days_known, signed_up_on + interval '30 days' as trial_ends_at
from @customers
where signed_up_on is not null and (country = 'FR' or country = 'DE')
limit 1000

with orders as (
    select * from @orders
),
payments as (
    select * from @payments
),
final as (
    select orders.id as order_id, orders.status, sum(payments.paid) / nullif(orders.amount, 0) as paid_share
    from orders
    join payments on orders.id = payments.order_id
    group by orders.id, orders.status, orders.amount
)
select * from final

select totals.customer_id, totals.spent, (select max(amount) from @orders) as largest_order
from (select customer_id, sum(amount - discount) as spent from @orders group by customer_id) as totals
where totals.spent > 0

select md5(concat(cast(order_id as varchar), '-', method)) as payment_key, replace(method, '_', ' ') as method_name,
    round(cast(fee as numeric), 2) as fee, greatest(paid, 0) as paid, paid_at::date as paid_on, length(method) as method_length
from @payments

select status, sum(amount) as revenue, sum(amount) / sum(sum(amount)) over () as share, rank() over (order by sum(amount) desc) as place
from @orders
group by status
order by revenue desc
