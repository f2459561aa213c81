with history as (
    select
        customer_id,
        count(*) as order_count,
        sum(paid_amount) filter (where status <> 'returned') as lifetime_value
    from {{ ref('orders') }}
    group by customer_id
)

select
    c.customer_id,
    c.company,
    c.country,
    c.signed_up_on,
    history.order_count,
    history.lifetime_value
from {{ ref('stg_customers') }} as c
left join history on history.customer_id = c.customer_id
