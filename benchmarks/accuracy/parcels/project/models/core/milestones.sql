{{ config(materialized='ephemeral') }}
SELECT shipment_id
     , MIN(scanned_at) FILTER (WHERE kind = 'pickup') AS picked_up_at
     , MAX(scanned_at) FILTER (WHERE kind = 'delivered') AS delivered_at
     , COUNT(*) FILTER (WHERE kind = 'attempted') AS failed_attempts
FROM {{ ref('base_scans') }}
GROUP BY shipment_id
