select id as order_id, customer_id, ordered_on, status, coupon
from {{ ref('raw_orders') }}
where coupon is distinct from 'STAFF'
