SELECT id AS driver_id
     , * EXCLUDE (id, hourly_rate_cents) REPLACE (COALESCE(contract, 'unknown') AS contract)
     , {{ from_cents('hourly_rate_cents') }} AS hourly_rate
FROM {{ source('ops', 'drivers') }}
