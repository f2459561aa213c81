{{ config(materialized='incremental', unique_key='payment_id', incremental_strategy='delete+insert') }}

select
    p.payment_id,
    p.subscription_id,
    s.member_id,
    s.plan_code,
    p.amount,
    p.status,
    p.method,
    p.paid_at
from {{ ref('stg_payments') }} p
left join {{ ref('stg_subscriptions') }} s on s.subscription_id = p.subscription_id
{% if is_incremental() %}
where p.paid_at > (select max(paid_at) - interval '{{ var("payment_lookback_days") }} days' from {{ this }})
{% endif %}
