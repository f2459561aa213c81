shop:
  target: prod
  outputs:
    prod:
      type: duckdb
      path: "{{ env_var('SHOP_WAREHOUSE', 'warehouse.duckdb') }}"
      schema: analytics
