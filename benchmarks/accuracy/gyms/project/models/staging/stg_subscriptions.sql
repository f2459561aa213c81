select
    id as subscription_id,
    member_id,
    plan_code,
    started_on,
    ended_on,
    cancel_reason
from {{ source('app', 'subscriptions') }}
