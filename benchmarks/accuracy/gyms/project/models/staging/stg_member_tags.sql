select member_id, tag
from {{ source('app', 'member_tags') }}
