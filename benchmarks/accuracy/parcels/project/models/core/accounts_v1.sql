SELECT a.shipper_id
     , a.company
     , a.segment
     , a.country
     , a.contact_email
     , a.credit_limit
     , p.company AS parent_company
     , COALESCE(totals.shipments, 0) AS shipments
     , totals.lifetime_billed
FROM {{ ref('base_shippers') }} AS a
LEFT JOIN {{ ref('base_shippers') }} AS p ON p.shipper_id = a.parent_shipper_id
LEFT JOIN (
    SELECT shipper_id, COUNT(*) AS shipments, SUM(billed) AS lifetime_billed
    FROM {{ ref('consignments') }}
    GROUP BY 1
) AS totals ON totals.shipper_id = a.shipper_id
