# .github/workflows/dbt-reach-snapshots.yml
# The only job that holds Metabase's key. It publishes what every pull request is compared with.
name: dbt-reach snapshots

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  snapshots:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install dbt and dbt-reach
        run: pip install -r requirements.txt git+https://github.com/OWNER/dbt-reach
      - name: Describe production
        run: |
          dbt deps
          dbt docs generate --target prod
      - name: Take the snapshots
        env:
          METABASE_URL: ${{ vars.METABASE_URL }}
          METABASE_API_KEY: ${{ secrets.METABASE_API_KEY }}
        run: |
          dbt-reach dbt-extract --manifest target --catalog target -o snapshots/dbt.snapshot
          dbt-reach metabase-extract --database-id 2 --manifest target --catalog target -o snapshots/metabase.json
      - uses: actions/upload-artifact@v4
        with:
          name: dbt-reach-snapshots
          path: snapshots
