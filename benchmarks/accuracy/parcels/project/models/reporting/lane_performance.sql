SELECT o.zone AS from_zone
     , d.zone AS to_zone
     , COUNT(*) AS shipments
     , AVG(c.transit_hours) AS mean_transit_hours
     , COUNT_IF(c.is_late) AS late_shipments
FROM {{ ref('consignments') }} AS c, {{ ref('depot_tree') }} AS o, {{ ref('depot_tree') }} AS d
WHERE o.depot_code = c.origin
  AND d.depot_code = c.destination
  AND c.delivered_at IS NOT NULL
GROUP BY o.zone, d.zone
HAVING COUNT(*) >= 2
