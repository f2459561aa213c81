SELECT id AS claim_id
     , shipment_id
     , COALESCE(reason, 'other') AS reason
     , {{ from_cents('claimed_cents') }} AS claimed
     , outcome
     , opened_on
FROM {{ source('ops', 'claims') }}
