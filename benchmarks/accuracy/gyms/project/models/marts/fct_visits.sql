{{
    config(
        materialized='incremental',
        on_schema_change='append_new_columns',
        indexes=[{'columns': ['club_id']}]
    )
}}

with visits as (
    select * from {{ ref('stg_visits') }}
    {% if is_incremental() %}
    where checked_in_at > (select max(checked_in_at) from {{ this }})
    {% endif %}
)

select
    visit_id,
    member_id,
    club_id,
    entry_method,
    checked_in_at,
    checked_in_at::date as visit_date,
    (extract(epoch from checked_out_at - checked_in_at) / 60)::int as minutes
from visits
