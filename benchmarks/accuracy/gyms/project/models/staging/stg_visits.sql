select
    id as visit_id,
    member_id,
    club_id,
    entry_method,
    checked_in_at,
    checked_out_at
from {{ source('app', 'visits') }}
{{ limit_in_dev('checked_in_at', days=7) }}
