SELECT * EXCLUDE (contact_email)
     , {'ceiling': credit_limit, 'used': lifetime_billed} AS credit
FROM {{ ref('accounts', v=1) }}
