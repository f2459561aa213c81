select
    id as class_id,
    club_id,
    name as class_name,
    capacity,
    starts_at
from {{ source('app', 'classes') }}
