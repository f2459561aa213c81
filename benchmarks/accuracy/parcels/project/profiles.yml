parcels:
  target: prod
  outputs:
    prod: {type: duckdb, path: warehouse.duckdb, schema: dw, threads: 1, keep_open: false, settings: {threads: 1}}
    ci: {type: duckdb, path: warehouse.duckdb, schema: ci_77, threads: 1, keep_open: false, settings: {threads: 1}}
