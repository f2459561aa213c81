SELECT shipment_id FROM {{ ref('consignments') }} WHERE transit_hours < 0
