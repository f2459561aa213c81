version: 2

models:
  - name: dim_clubs
    columns:
      - name: club_id
        data_tests: [unique]

  - name: dim_members
    description: One row for each member who is not staff.
    columns:
      - name: member_id
        data_tests: [unique, not_null]

  - name: fct_subscriptions
    columns:
      - name: subscription_id
        data_tests: [unique]

  - name: fct_payments
    columns:
      - name: payment_id
        data_tests: [unique]

  - name: fct_classes
    columns:
      - name: class_id
        data_tests: [unique]
      - name: club_id
        data_tests:
          - relationships:
              arguments:
                to: ref('dim_clubs')
                field: club_id

  - name: monthly_revenue
    config:
      contract:
        enforced: true
    columns:
      - name: month
        data_type: date
        constraints:
          - type: not_null
      - name: plan_code
        data_type: text
      - name: revenue
        data_type: numeric(12, 2)
      - name: refunds
        data_type: numeric(12, 2)
      - name: payers
        data_type: bigint

unit_tests:
  - name: an_ended_subscription_is_not_active
    model: fct_subscriptions
    given:
      - input: ref('stg_subscriptions')
        rows:
          - {subscription_id: 1, plan_code: basic, started_on: 2025-01-01, ended_on: 2025-01-31, cancel_reason: price}
          - {subscription_id: 2, plan_code: basic, started_on: 2025-01-01}
      - input: ref('plans')
        rows:
          - {plan_code: basic, plan_name: Basic}
    expect:
      rows:
        - {subscription_id: 1, is_active: false, days_subscribed: 30}
        - {subscription_id: 2, is_active: true, days_subscribed: null}
