name: gyms
version: "1.0.0"
profile: gyms

flags:
  send_anonymous_usage_stats: false

vars:
  long_visit_minutes: 60
  payment_lookback_days: 3

on-run-end:
  - "{% for schema in schemas %}grant usage on schema {{ schema }} to reporter;{% endfor %}"

seeds:
  gyms:
    +schema: reference
    +grants:
      select: [reporter]
    plans:
      +column_types:
        monthly_fee: numeric(6, 2)

snapshots:
  gyms:
    +grants:
      select: [reporter]

models:
  gyms:
    staging:
      +schema: staging
      +materialized: view
    intermediate:
      +materialized: ephemeral
    marts:
      +schema: marts
      +materialized: table
      +post-hook:
        - "grant select on {{ this }} to reporter"
