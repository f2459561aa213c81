{% macro limit_in_dev(column, days=14) -%}
    {%- if target.name != 'prod' %}
    where {{ column }} >= current_date - interval '{{ days }} days'
    {%- endif %}
{%- endmacro %}
