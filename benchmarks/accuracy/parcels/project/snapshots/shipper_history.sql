{% snapshot shipper_history %}
{{ config(schema='history', unique_key='shipper_id', strategy='timestamp', updated_at='modified_at') }}
SELECT shipper_id, segment, credit_limit, onboarded_on, modified_at FROM {{ ref('base_shippers') }}
{% endsnapshot %}
