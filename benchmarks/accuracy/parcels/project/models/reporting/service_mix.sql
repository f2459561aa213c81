SELECT *
FROM (SELECT origin, service, chargeable_kg FROM {{ ref('consignments') }})
PIVOT (SUM(chargeable_kg) FOR service IN ('economy', 'standard', 'express'))
