select
    clubs.club_id,
    clubs.club_name,
    clubs.city,
    coalesce(regions.region_name, 'Other') as region,
    clubs.opened_on
from {{ ref('stg_clubs') }} as clubs
left join {{ ref('regions') }} as regions on regions.region_code = clubs.region_code
