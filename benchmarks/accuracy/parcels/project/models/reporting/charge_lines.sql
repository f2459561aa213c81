{{ config(materialized='view') }}
SELECT invoice_id, issued_on, charge, amount
FROM (SELECT invoice_id, issued_on, carriage, fuel, tax FROM {{ ref('base_invoices') }})
UNPIVOT (amount FOR charge IN (carriage, fuel, tax))
