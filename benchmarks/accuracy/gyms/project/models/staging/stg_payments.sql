with source as (
    select * from {{ source('app', 'payments') }}
    {{ limit_in_dev('paid_at') }}
)

select
    id as payment_id,
    subscription_id,
    {{ cents_to_euros('amount_cents') }} as amount,
    status,
    method,
    paid_at
from source
