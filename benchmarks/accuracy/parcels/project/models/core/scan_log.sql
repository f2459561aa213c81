{{ config(materialized='incremental', unique_key='scan_id', on_schema_change='fail') }}
SELECT scan_id, shipment_id, driver_id, depot_code, kind, scanned_at, CAST(scanned_at AS DATE) AS scanned_on, loaded_at
FROM {{ ref('base_scans') }}
WHERE depot_code <> 'D15'
{% if is_incremental() %}
  AND loaded_at > (SELECT MAX(loaded_at) FROM {{ this }})
{% endif %}
