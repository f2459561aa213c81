SELECT shipment_id
     , s.shipper_id
     , s.origin
     , s.destination
     , service
     , l.service_label
     , s.booking_channel
     , s.chargeable_kg
     , s.booked_at
     , m.delivered_at
     , DATE_DIFF('hour', s.booked_at, m.delivered_at) AS transit_hours
     , transit_hours > l.sla_days * 24 AS is_late
     , COALESCE(m.failed_attempts, 0) AS failed_attempts
     , b.billed
     , b.is_settled
FROM {{ ref('base_shipments') }} AS s
LEFT JOIN {{ ref('milestones') }} AS m USING (shipment_id)
LEFT JOIN {{ ref('billing') }} AS b USING (shipment_id)
LEFT JOIN {{ ref('service_levels') }} AS l USING (service)
