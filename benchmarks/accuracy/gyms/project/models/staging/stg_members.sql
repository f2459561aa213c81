with source as (
    select * from {{ source('app', 'members') }}
),

renamed as (
    select
        id as member_id,
        home_club_id,
        lower(trim(email)) as email,
        status,
        coalesce(referrer, 'unknown') as referrer,
        is_staff,
        joined_at,
        updated_at
    from source
)

select * from renamed
