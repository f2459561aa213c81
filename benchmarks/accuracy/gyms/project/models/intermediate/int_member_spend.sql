select
    member_id,
    sum(amount) as total_paid,
    max(paid_at) as last_paid_at
from {{ ref('fct_payments') }}
where status = 'paid'
group by 1
