select visit_id
from {{ ref('fct_visits') }}
where minutes < 0
