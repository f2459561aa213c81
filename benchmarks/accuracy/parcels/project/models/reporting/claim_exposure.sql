SELECT c.shipment_id
     , c.service
     , c.billed
     , (SELECT SUM(k.claimed) FROM {{ ref('base_claims') }} AS k WHERE k.shipment_id = c.shipment_id) AS claimed
     , EXISTS (
           SELECT 1 FROM {{ ref('handling_flags') }} AS h WHERE h.shipment_id = c.shipment_id AND h.flag = 'insured'
       ) AS is_insured
FROM {{ ref('consignments') }} AS c
WHERE c.shipment_id IN (SELECT shipment_id FROM {{ ref('base_claims') }} WHERE outcome IS DISTINCT FROM 'rejected')
