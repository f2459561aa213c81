{% macro scan_kinds() %}
    {% set query %}SELECT DISTINCT kind FROM {{ source('ops', 'scans') }} ORDER BY 1{% endset %}
    {{ return(run_query(query).columns[0].values() if execute else []) }}
{% endmacro %}
