SELECT t.hub_code, t.zone, COUNT(*) AS scans, COUNT(DISTINCT s.shipment_id) AS shipments
FROM {{ ref('scan_log') }} AS s
JOIN {{ ref('depot_tree') }} AS t USING (depot_code)
GROUP BY ROLLUP (t.hub_code, t.zone)
