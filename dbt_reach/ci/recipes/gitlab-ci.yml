# .gitlab-ci.yml
# CI/CD variables: SNAPSHOTS (such as s3://bucket/dbt-reach), a key that can only read it, and GITLAB_TOKEN.
# Scoped to the environment `dbt-reach-snapshots` and protected: a key that can write it, the warehouse login,
# METABASE_URL and METABASE_API_KEY.
.dbt-reach:
  image: python:3.12
  before_script:
    - pip install uv
    - UV_TOOL_BIN_DIR=/usr/local/bin uv tool install "dbt-reach[s3] @ git+https://github.com/OWNER/dbt-reach"

dbt-reach-snapshots:
  extends: .dbt-reach
  stage: deploy # put it in a stage after your deploy job
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH # a push or a schedule
  environment:
    name: dbt-reach-snapshots
    action: prepare
  resource_group: dbt-reach-snapshots
  script:
    - pip install -r requirements.txt
    - dbt deps
    - "dbt docs generate --target prod # with dbt 2.0: dbt compile --write-catalog --target prod"
    - dbt-reach dbt-extract --manifest target --catalog target --target-name prod -o "$SNAPSHOTS/dbt.snapshot"
    - dbt-reach metabase-extract --database-id 2 --manifest target --catalog target -o "$SNAPSHOTS/metabase.json"
    - dbt-reach audit --base-snapshot "$SNAPSHOTS/dbt.snapshot" --fail-on-broken

dbt-reach:
  extends: .dbt-reach
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0 # for the merge and --scope-git
  script:
    # Judge what will be merged. In a merged results pipeline or a merge train, this changes nothing.
    - git fetch origin "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/dbt-reach/base"
    - git -c user.name=dbt-reach -c user.email=dbt-reach@example.com merge --no-edit refs/dbt-reach/base
    - pip install -r requirements.txt
    - dbt deps
    - dbt parse
    - dbt-reach reviews -o target/approvals.json
    # To measure how far the numbers move, add `--with dbt-postgres` to the install, give this job METABASE_URL,
    # METABASE_API_KEY and a read-only warehouse login, and write `measure --target read_only` for `impact`.
    - >-
      dbt-reach impact --manifest target --base-snapshot "$SNAPSHOTS/dbt.snapshot"
      --metabase "$SNAPSHOTS/metabase.json" --scope-git refs/dbt-reach/base --approvals target/approvals.json
      --save json target/report.json
  # This runs whatever the verdict, and cannot change the job's result.
  after_script:
    - dbt-reach send target/report.json
