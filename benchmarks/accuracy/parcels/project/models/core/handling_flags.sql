SELECT s.shipment_id, s.service, f.flag
FROM {{ ref('base_shipments') }} AS s, UNNEST(s.flags) AS f (flag)
