{% macro from_cents(column) -%}
    CAST({{ column }} / 100.0 AS DECIMAL(12, 2))
{%- endmacro %}
