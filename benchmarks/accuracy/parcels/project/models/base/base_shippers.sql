SELECT id AS shipper_id
     , TRIM(company) AS company
     , segment
     , parent_id AS parent_shipper_id
     , UPPER(country) AS country
     , contact_email
     , {{ from_cents('credit_limit_cents') }} AS credit_limit
     , onboarded_on
     , modified_at
FROM {{ source('ops', 'shippers') }}
WHERE segment IS DISTINCT FROM 'internal'
