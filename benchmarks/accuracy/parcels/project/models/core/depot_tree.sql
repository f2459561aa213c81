WITH RECURSIVE walk (depot_code, hub_code, depth) AS (
    SELECT depot_code, depot_code, 0 FROM {{ ref('base_depots') }} WHERE parent_code = 'D0'
    UNION ALL
    SELECT child.depot_code, walk.hub_code, walk.depth + 1
    FROM {{ ref('base_depots') }} AS child, walk
    WHERE child.parent_code = walk.depot_code
)
SELECT walk.*, d.city, d.zone, d.docks
FROM walk NATURAL JOIN {{ ref('base_depots') }} AS d
