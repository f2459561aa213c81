{% set statuses = ['attended', 'no_show', 'cancelled'] %}

with bookings as (
    select
        class_id,
        {%- for status in statuses %}
        count(*) filter (where status = '{{ status }}') as {{ status }},
        {%- endfor %}
        count(*) as booked
    from {{ ref('stg_bookings') }}
    group by class_id
)

select
    classes.class_id,
    classes.club_id,
    classes.class_name,
    classes.starts_at,
    classes.capacity,
    coalesce(bookings.booked, 0) as booked,
    coalesce(bookings.attended, 0) as attended,
    coalesce(bookings.no_show, 0) as no_shows,
    coalesce(bookings.attended, 0)::float / classes.capacity as fill_rate
from {{ ref('stg_classes') }} as classes
left join bookings using (class_id)
