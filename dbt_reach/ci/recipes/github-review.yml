# .github/workflows/dbt-reach-review.yml
# Only for a policy with `approvers`. A review runs the pull request's own check again, so that its result is replaced.
name: dbt-reach review

on:
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  actions: write

jobs:
  rerun:
    # A fork's token is read-only; run its check again by hand.
    if: github.event.review.state != 'commented' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - name: Run the check again
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          run=$(gh run list --workflow dbt-reach.yml --commit "$COMMIT" --event pull_request \
            --limit 1 --json databaseId --jq '.[].databaseId')
          while [[ $(gh run view "${run:?This commit has no check yet.}" --json status --jq .status) != completed ]]; do
            sleep 10
          done
          gh run rerun "$run"
