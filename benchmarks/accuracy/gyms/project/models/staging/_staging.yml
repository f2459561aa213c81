version: 2

models:
  - name: stg_clubs
    columns:
      - name: club_id
        data_tests: [unique]
  - name: stg_members
    description: One row for each member, staff included.
    columns:
      - name: member_id
        data_tests: [unique]
  - name: stg_payments
    columns:
      - name: status
        data_tests:
          - accepted_values:
              arguments:
                values: [paid, failed, refunded]
