SELECT * FROM {{ ref('receipts') }}
UNION ALL
SELECT opened_on, 'payout', reason, -claimed FROM {{ ref('base_claims') }} WHERE outcome = 'paid'
