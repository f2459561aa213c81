select
    id as club_id,
    name as club_name,
    city,
    region_code,
    opened_on
from {{ source('app', 'clubs') }}
