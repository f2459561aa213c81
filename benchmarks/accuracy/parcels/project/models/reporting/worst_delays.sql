{{ config(materialized='view') }}
SELECT * EXCLUDE (billed, is_settled) REPLACE (UPPER(service) AS service)
FROM {{ ref('consignments') }}
WHERE is_late
ORDER BY transit_hours DESC, shipment_id
LIMIT 40
