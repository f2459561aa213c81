{{ config(materialized='ephemeral') }}
SELECT shipment_id, SUM(carriage + fuel) AS billed, BOOL_AND(settled_on IS NOT NULL) AS is_settled
FROM {{ ref('base_invoices') }}
GROUP BY ALL
