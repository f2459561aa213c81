{{ config(materialized='view') }}
SELECT settled_on AS moved_on, 'receipt' AS movement, currency AS detail, carriage + fuel + tax AS amount
FROM {{ ref('base_invoices') }}
WHERE settled_on IS NOT NULL
