# .github/workflows/dbt-reach-snapshots.yml
# The only job that holds the warehouse login and Metabase's key. It publishes what every pull request is compared with.
name: dbt-reach snapshots

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
    inputs:
      afresh:
        description: Accept the snapshots even if much has gone, as after a real clean-up.
        type: boolean

permissions:
  actions: read
  contents: read

concurrency: dbt-reach-snapshots

jobs:
  snapshots:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install dbt and dbt-reach
        run: |
          pip install -r requirements.txt
          pipx install git+https://github.com/OWNER/dbt-reach
      - name: Describe production
        run: |
          dbt deps
          dbt docs generate --target prod # with dbt 2.0: dbt compile --write-catalog --target prod
      - name: Fetch the last snapshots, so that a much poorer one is refused
        if: ${{ !inputs.afresh }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          runs=$(for event in schedule workflow_dispatch; do
            gh run list --workflow dbt-reach-snapshots.yml --branch "$GITHUB_REF_NAME" --event "$event" \
              --limit 10 --json databaseId --jq '.[].databaseId'
          done | sort -rn)
          for run in $runs; do
            if gh run download "$run" --name dbt-reach-snapshots --dir snapshots; then break; fi
          done
      - name: Take the snapshots
        env:
          METABASE_URL: ${{ vars.METABASE_URL }}
          METABASE_API_KEY: ${{ secrets.METABASE_API_KEY }}
        run: |
          dbt-reach dbt-extract --manifest target --catalog target --target-name prod -o snapshots/dbt.snapshot
          dbt-reach metabase-extract --database-id 2 --manifest target --catalog target -o snapshots/metabase.json
      - uses: actions/upload-artifact@v7
        with:
          name: dbt-reach-snapshots
          path: snapshots
      - name: Fail if a model is broken on this branch
        run: dbt-reach audit --base-snapshot snapshots/dbt.snapshot --fail-on-broken
