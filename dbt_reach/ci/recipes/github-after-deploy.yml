# .github/workflows/dbt-reach-after-deploy.yml
# Refreshes the snapshots after each deploy, so that pull requests are compared with what is live.
name: dbt-reach after deploy

on:
  workflow_run:
    workflows: [deploy] # the `name` of your deploy workflow
    types: [completed]

permissions:
  actions: write

jobs:
  refresh:
    # A deploy that failed halfway has changed production too.
    if: github.event.workflow_run.head_repository.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - name: Start the snapshots workflow
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh workflow run dbt-reach-snapshots.yml
