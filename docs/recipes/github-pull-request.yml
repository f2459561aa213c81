# .github/workflows/dbt-reach.yml
name: dbt-reach

on: pull_request

permissions:
  actions: read
  contents: read
  pull-requests: write

# An older run must not overwrite a newer run's comment.
concurrency:
  group: dbt-reach-${{ github.ref }}
  cancel-in-progress: true

jobs:
  impact:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for scope-git
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Compile the pull request
        run: |
          pip install -r requirements.txt
          dbt deps
          dbt compile
      - name: Fetch the newest snapshots
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          run=$(gh run list --workflow dbt-reach-snapshots.yml --branch "$BRANCH" --status success \
            --limit 1 --json databaseId --jq '.[0].databaseId')
          gh run download "${run:?Run the dbt-reach snapshots workflow once first.}" \
            --name dbt-reach-snapshots --dir "$RUNNER_TEMP/snapshots"
      - uses: OWNER/dbt-reach@main
        with:
          base-snapshot: ${{ runner.temp }}/snapshots/dbt.snapshot
          metabase: ${{ runner.temp }}/snapshots/metabase.json
          scope-git: origin/${{ github.base_ref }}
