SELECT shipper_id FROM {{ ref('accounts') }}
EXCEPT
SELECT shipper_id FROM {{ ref('consignments') }} WHERE booked_at >= DATE '{{ var("active_since") }}'
