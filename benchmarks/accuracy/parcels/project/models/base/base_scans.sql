SELECT scan_id, shipment_id, driver_id, depot_code, kind, scanned_at, loaded_at
FROM (
    SELECT id AS scan_id, *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY loaded_at DESC) AS recency
    FROM {{ source('ops', 'scans') }}
) AS versions
WHERE recency = 1
