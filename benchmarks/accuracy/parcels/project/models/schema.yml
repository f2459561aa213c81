models:
  - name: base_shippers
    columns:
      - name: shipper_id
        data_tests: [unique, not_null]
  - name: consignments
    description: One row per shipment that was not voided.
    columns:
      - name: shipment_id
        data_tests: [unique]
      - name: booking_channel
        data_tests:
          - accepted_values:
              arguments: {values: [api, portal]}
      - name: shipper_id
        data_tests:
          - relationships:
              arguments: {to: "ref('accounts')", field: shipper_id}
  - name: accounts
    latest_version: 1
    versions:
      - v: 1
        config: {alias: accounts}
      - v: 2
  - name: driver_days
    columns:
      - name: stops
        data_tests: [not_null]
