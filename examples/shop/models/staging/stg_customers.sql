select id as customer_id, company, country, signed_up_on
from {{ ref('raw_customers') }}
