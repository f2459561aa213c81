SELECT s.id AS shipment_id
     , s.shipper_id
     , s.origin
     , s.destination
     , s.service
     , s.weight_g / 1000 AS actual_kg
     , s.dims.length * s.dims.width * s.dims.height / {{ var('volumetric_divisor') }} AS volumetric_kg
     , GREATEST(actual_kg, volumetric_kg) AS chargeable_kg
     , s.flags
     , s.extras ->> '$.channel' AS booking_channel
     , s.booked_at
FROM {{ source('ops', 'shipments') }} AS s
WHERE NOT s.voided
