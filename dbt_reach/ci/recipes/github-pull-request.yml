# .github/workflows/dbt-reach.yml
# It holds no secret: `dbt parse` never connects, so placeholders will do for the profile's login.
name: dbt-reach

on:
  pull_request:
  merge_group:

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
      # Both events check out the merge, so that is what is judged.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for scope-git
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Parse the pull request
        run: |
          pip install -r requirements.txt
          dbt deps
          dbt parse
      - name: Fetch the newest snapshots
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          # A fork can name its branch like ours, but cannot start these two events here.
          runs=$(for event in schedule workflow_dispatch; do
            gh run list --workflow dbt-reach-snapshots.yml --branch "$BRANCH" --event "$event" \
              --limit 10 --json databaseId --jq '.[].databaseId'
          done | sort -rn)
          for run in $runs; do
            gh run download "$run" --name dbt-reach-snapshots --dir "$RUNNER_TEMP/snapshots" && exit 0
          done
          echo "::error::No snapshots were found. Run the dbt-reach snapshots workflow first."
          exit 2
      - uses: OWNER/dbt-reach@main
        with:
          base-snapshot: ${{ runner.temp }}/snapshots/dbt.snapshot
          metabase: ${{ runner.temp }}/snapshots/metabase.json
          scope-git: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
          # To measure how far the numbers move, which takes a read-only warehouse login and a Metabase key:
          # measure: true
          # dbt-packages: dbt-postgres
          # target: read_only
          # metabase-url: ${{ vars.METABASE_URL }}
          # metabase-api-key: ${{ secrets.METABASE_API_KEY }}
