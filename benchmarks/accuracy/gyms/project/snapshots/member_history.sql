{% snapshot member_history %}
{{ config(schema='history', unique_key='member_id', strategy='timestamp', updated_at='updated_at') }}

select member_id, status, home_club_id, updated_at
from {{ ref('stg_members') }}
{% endsnapshot %}
