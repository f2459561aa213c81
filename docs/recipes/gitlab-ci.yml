# .gitlab-ci.yml
# CI/CD variables: SNAPSHOTS (such as s3://bucket/dbt-reach), that store's credentials, and GITLAB_TOKEN;
# protected, so that only the scheduled job sees them: METABASE_URL and METABASE_API_KEY.
.dbt-reach:
  image: python:3.12
  before_script:
    - pip install -r requirements.txt "dbt-reach[s3] @ git+https://github.com/OWNER/dbt-reach"
    - dbt deps

dbt-reach-snapshots:
  extends: .dbt-reach
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - dbt docs generate --target prod
    - dbt-reach dbt-extract --manifest target --catalog target -o "$SNAPSHOTS/dbt.snapshot"
    - dbt-reach metabase-extract --database-id 2 --manifest target --catalog target -o "$SNAPSHOTS/metabase.json"

dbt-reach:
  extends: .dbt-reach
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0 # for --scope-git
  script:
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - dbt compile
    - >-
      dbt-reach impact --manifest target --base-snapshot "$SNAPSHOTS/dbt.snapshot"
      --metabase "$SNAPSHOTS/metabase.json" --scope-git FETCH_HEAD --save json report.json
  # This runs whatever the verdict, and cannot change the job's result.
  after_script:
    - dbt-reach send report.json
