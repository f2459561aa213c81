name: parcels
version: "1.0.0"
profile: parcels
flags:
  send_anonymous_usage_stats: false
vars:
  volumetric_divisor: 5000
  active_since: "2025-05-01"
seeds:
  parcels:
    +schema: ref
    fx_rates:
      +column_types:
        eur_rate: decimal(8, 4)
models:
  parcels:
    base:
      +schema: base
      +materialized: view
    core:
      +schema: core
      +materialized: table
    reporting:
      +schema: reporting
      +materialized: table
