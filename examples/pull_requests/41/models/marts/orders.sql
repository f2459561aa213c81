with paid as (
    select order_id, sum(amount) as amount
    from {{ ref('stg_payments') }}
    group by order_id
)

select
    o.order_id,
    o.customer_id,
    o.ordered_on,
    o.status,
    o.coupon,
    paid.amount as paid_amount
from {{ ref('stg_orders') }} as o
left join paid on paid.order_id = o.order_id
