{{ config(materialized='view') }}

select {{ columns_of(ref('dim_members'), except=['email', 'is_staff']) }}
from {{ ref('dim_members') }}
