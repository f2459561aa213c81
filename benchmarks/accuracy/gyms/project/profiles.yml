gyms:
  target: prod
  outputs:
    prod: &warehouse
      type: postgres
      host: 127.0.0.1
      port: "{{ env_var('WAREHOUSE_PORT') | as_number }}"
      user: "{{ env_var('WAREHOUSE_USER', 'postgres') }}"
      password: ""
      dbname: warehouse
      schema: analytics
      threads: 1
      retries: 0
    ci:
      <<: *warehouse
      schema: dbt_pr_12
