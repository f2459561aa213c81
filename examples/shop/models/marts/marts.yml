version: 2

models:
  - name: orders
    description: One row per order, with what was paid for it.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
  - name: customers
    description: One row per cafe that buys from the roastery.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
