{{ config(post_hook="delete from {{ this }} where is_staff") }}

with members as (
    select * from {{ ref('stg_members') }}
),

spend as (
    select * from {{ ref('int_member_spend') }}
),

final as (
    select
        members.member_id,
        members.home_club_id,
        members.email,
        members.status,
        members.referrer,
        members.is_staff,
        members.joined_at::date as joined_on,
        coalesce(spend.total_paid, 0) as lifetime_value,
        spend.last_paid_at
    from members
    left join spend on spend.member_id = members.member_id
)

select * from final
