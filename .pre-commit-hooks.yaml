- id: dbt-reach
  name: dbt-reach check
  description: Report which models, tests and dashboards these edits break or change.
  entry: dbt-reach check
  language: python
  # It looks at the whole project, once. A commit that only deletes a model names no file, and must be checked too.
  pass_filenames: false
  always_run: true
  require_serial: true
