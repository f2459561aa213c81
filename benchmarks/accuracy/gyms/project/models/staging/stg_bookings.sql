select
    id as booking_id,
    class_id,
    member_id,
    status
from {{ source('app', 'bookings') }}
