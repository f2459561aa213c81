SELECT * RENAME (code AS depot_code) FROM {{ source('ops', 'depots') }}
