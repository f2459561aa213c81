-- depends_on: {{ source('ops', 'scans') }}
SELECT depot_code
{%- for kind in scan_kinds() %}
     , COUNT(*) FILTER (WHERE kind = '{{ kind }}') AS {{ kind }}_scans
{%- endfor %}
FROM {{ ref('scan_log') }}
GROUP BY depot_code
