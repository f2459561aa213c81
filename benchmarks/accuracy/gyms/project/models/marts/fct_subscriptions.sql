select
    s.subscription_id,
    s.member_id,
    p.plan_name,
    p.tier,
    p.monthly_fee,
    s.started_on,
    s.ended_on,
    s.cancel_reason,
    s.ended_on is null as is_active,
    s.ended_on - s.started_on as days_subscribed
from {{ ref('stg_subscriptions') }} s
join {{ ref('plans') }} p on p.plan_code = s.plan_code
