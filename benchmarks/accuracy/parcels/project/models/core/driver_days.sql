WITH work AS (
    SELECT driver_id, scanned_on, kind FROM {{ ref('scan_log') }} WHERE driver_id IS NOT NULL
), on_road AS (
    SELECT * FROM work WHERE kind IN ('pickup', 'attempted', 'delivered')
)
SELECT r.driver_id
     , d.full_name
     , d.contract
     , r.scanned_on AS worked_on
     , COUNT(*) AS stops
     , SUM(CASE WHEN r.kind = 'delivered' THEN 1 ELSE 0 END) AS drops
FROM on_road AS r, {{ ref('base_drivers') }} AS d
WHERE d.driver_id = r.driver_id
  AND (d.left_on IS NULL OR d.left_on >= r.scanned_on)
GROUP BY 1, 2, 3, 4
