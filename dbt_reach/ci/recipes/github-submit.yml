# .github/workflows/dbt-reach.yml
# In place of the Action, when Dagster gives the verdict. The store's key needs only inbox/ and reports/.
name: dbt-reach

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: dbt-reach-${{ github.ref }}
  cancel-in-progress: true

jobs:
  impact:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for --scope-git
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Parse the pull request
        run: |
          pip install -r requirements.txt
          pipx install "dbt-reach[s3] @ git+https://github.com/OWNER/dbt-reach"
          dbt deps
          dbt parse
      - name: Ask Dagster
        env:
          DBT_REACH_STORE: ${{ vars.DBT_REACH_STORE }}
          AWS_ACCESS_KEY_ID: ${{ secrets.STORE_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.STORE_SECRET_ACCESS_KEY }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          AUTHOR: ${{ github.event.pull_request.user.login }}
        run: |
          dbt-reach submit --pr "$NUMBER" --commit "$COMMIT" --author "$AUTHOR" --manifest target \
            --scope-git "origin/$GITHUB_BASE_REF" --wait --save json "$RUNNER_TEMP/report.json"
      - name: Comment
        if: ${{ !cancelled() }}
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          if [[ -f $RUNNER_TEMP/report.json ]]; then
            dbt-reach send "$RUNNER_TEMP/report.json" --to github
          fi
