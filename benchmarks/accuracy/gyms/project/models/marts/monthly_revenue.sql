select
    date_trunc('month', paid_at)::date as month,
    plan_code,
    sum(amount) filter (where status = 'paid') as revenue,
    sum(amount) filter (where status = 'refunded') as refunds,
    count(distinct member_id) as payers
from {{ ref('fct_payments') }}
group by 1, 2
