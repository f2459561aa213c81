name: dbt-reach
description: Report which models, cards and dashboards a dbt pull request breaks or changes, and gate the merge on it.
branding:
  icon: git-pull-request
  color: orange

inputs:
  working-directory:
    description: The dbt project's folder. Other paths are relative to it, or are s3:// or gs:// URLs.
    default: .
  manifest:
    description: The pull request's manifest, from `dbt parse` or `dbt compile`.
    default: target/manifest.json
  catalog:
    description: The pull request's catalog. Not needed.
  base-snapshot:
    description: Production's dbt snapshot, from `dbt-reach dbt-extract`.
  base-manifest:
    description: Production's manifest, in place of base-snapshot.
  base-catalog:
    description: Production's catalog, with base-manifest.
  metabase:
    description: The Metabase snapshot, from `dbt-reach metabase-extract`.
  exposures:
    description: A YAML file of declared exposures.
  policy:
    description: The policy file. By default dbt-reach.policy.yml, if there is one.
  fail-on:
    description: When the step fails. One of block (the default), warn, policy, tests, exposures, critical, any and none.
  scope-git:
    description: Set aside changes that this branch did not make since it left this ref, such as origin/main.
  trusted-ref:
    description: Where the policy and the other files that decide the verdict are read. By default the base branch.
  stale-after:
    description: The age in hours past which a snapshot is stale.
  adapter:
    description: The SQL dialect, in place of the manifest's adapter.
  overrides:
    description: Whether override pragmas in models count.
    default: "true"
  comment:
    description: Whether to keep a comment on the pull request. Needs the pull-requests write permission.
    default: "true"
  comment-key:
    description: There is one comment per key. By default the dbt project's name.
  github-token:
    description: The token that reads the reviews and writes the comment.
    default: ${{ github.token }}
  slack-bot-token:
    description: Delivers the policy's notify actions to the channels that they name.
  slack-webhook-url:
    description: Delivers the policy's notify actions to the webhook's one channel.
  measure:
    description: Whether to measure in the warehouse how far the numbers move. Needs the next five inputs.
    default: "false"
  dbt-packages:
    description: For measure, what pip installs to reach the warehouse, such as dbt-postgres.
  profiles-dir:
    description: For measure, the folder of profiles.yml.
  target:
    description: For measure, the profile's target. Give it a read-only role.
  metabase-url:
    description: For measure, Metabase's address.
  metabase-api-key:
    description: For measure, a key that may read the cards.

outputs:
  verdict:
    description: allow, warn or block.
    value: ${{ steps.impact.outputs.verdict }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.impact.outputs.report }}
  has_rebuild:
    description: true when there is something to build.
    value: ${{ steps.impact.outputs.has_rebuild }}
  rebuild_selector:
    description: The `dbt build --select` that covers what is affected.
    value: ${{ steps.impact.outputs.rebuild_selector }}
  affected_models:
    description: How many models, seeds and snapshots break or change.
    value: ${{ steps.impact.outputs.affected_models }}
  affected_columns:
    description: How many of their columns do.
    value: ${{ steps.impact.outputs.affected_columns }}
  affected_cards:
    description: How many cards do.
    value: ${{ steps.impact.outputs.affected_cards }}
  affected_exposures:
    description: How many dashboards and other exposures do.
    value: ${{ steps.impact.outputs.affected_exposures }}
  provable_breaks:
    description: How many dbt models and tests break.
    value: ${{ steps.impact.outputs.provable_breaks }}
  tripped_level:
    description: The first of tests, exposures, critical and any that would fail, or none.
    value: ${{ steps.impact.outputs.tripped_level }}
  overrides_applied:
    description: How many override pragmas took effect.
    value: ${{ steps.impact.outputs.overrides_applied }}
  policy_decision:
    description: The policy's own decision, when there is a policy.
    value: ${{ steps.impact.outputs.policy_decision }}
  build_set_size:
    description: How many models the policy added to its build set.
    value: ${{ steps.impact.outputs.build_set_size }}
  test_set_size:
    description: How many models the policy added to its test set.
    value: ${{ steps.impact.outputs.test_set_size }}

# Inputs reach the scripts as variables, never as script text.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install dbt-reach
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PACKAGES: ${{ inputs.dbt-packages }}
        PATHS: >-
          ${{ inputs.manifest }} ${{ inputs.catalog }} ${{ inputs.base-snapshot }} ${{ inputs.base-manifest }}
          ${{ inputs.base-catalog }} ${{ inputs.metabase }} ${{ inputs.exposures }} ${{ inputs.policy }}
      run: |
        # setup-python leaves the job's environment alone, and outside /opt/hostedtoolcache, as on a self-hosted runner,
        # its Python cannot find its own library. The launcher sets the path for dbt-reach alone.
        library=$(dirname "$(dirname "$PYTHON")")/lib
        export LD_LIBRARY_PATH=$library${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        home=$RUNNER_TEMP/dbt-reach
        extras=
        if [[ $PATHS == *s3://* ]]; then extras=s3; fi
        if [[ $PATHS == *gs://* ]]; then extras=${extras:+$extras,}gcs; fi
        read -ra packages <<< "$PACKAGES"
        "$PYTHON" -m venv "$home"
        "$home/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH${extras:+[$extras]}" "${packages[@]}"
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "$LD_LIBRARY_PATH" "$home/bin/dbt-reach" > "$home/run"
        chmod +x "$home/run"

    - id: base
      name: Find the base branch
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GIVEN: ${{ inputs.trusted-ref }}
        BRANCH: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
      run: |
        ref=$GIVEN
        if [[ -z $ref && -n $BRANCH ]]; then
          BRANCH=${BRANCH#refs/heads/}
          ref=refs/remotes/origin/$BRANCH
          if ! git rev-parse --quiet --verify "$ref" > /dev/null; then
            depth=()
            if [[ $(git rev-parse --is-shallow-repository) == true ]]; then depth=(--depth=1); fi
            if ! git fetch --quiet --no-tags "${depth[@]}" origin "+refs/heads/$BRANCH:$ref"; then
              echo "::error title=dbt-reach::The policy is read from the base branch. Check out with fetch-depth: 0."
              exit 2
            fi
          fi
          ref=${ref#refs/remotes/}
        fi
        printf 'ref=%s\n' "$ref" >> "$GITHUB_OUTPUT"

    - id: reviews
      name: Fetch the reviews
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        file=$(mktemp -d "$RUNNER_TEMP/dbt-reach.XXXXXX")/approvals.json
        if "$RUNNER_TEMP/dbt-reach/run" reviews --output "$file"; then
          printf 'file=%s\n' "$file" >> "$GITHUB_OUTPUT"
        else
          echo "No approval will count."
        fi

    - id: impact
      name: Assess the pull request
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MANIFEST: ${{ inputs.manifest }}
        CATALOG: ${{ inputs.catalog }}
        BASE_SNAPSHOT: ${{ inputs.base-snapshot }}
        BASE_MANIFEST: ${{ inputs.base-manifest }}
        BASE_CATALOG: ${{ inputs.base-catalog }}
        METABASE: ${{ inputs.metabase }}
        EXPOSURES: ${{ inputs.exposures }}
        POLICY: ${{ inputs.policy }}
        FAIL_ON: ${{ inputs.fail-on }}
        SCOPE_GIT: ${{ inputs.scope-git }}
        TRUSTED_REF: ${{ steps.base.outputs.ref }}
        APPROVALS: ${{ steps.reviews.outputs.file }}
        STALE_AFTER: ${{ inputs.stale-after }}
        ADAPTER: ${{ inputs.adapter }}
        OVERRIDES: ${{ inputs.overrides }}
        MEASURE: ${{ inputs.measure }}
        PROFILES_DIR: ${{ inputs.profiles-dir }}
        TARGET: ${{ inputs.target }}
        URL: ${{ inputs.metabase-url }}
        API_KEY: ${{ inputs.metabase-api-key }}
      run: |
        report=$(mktemp -d "$RUNNER_TEMP/dbt-reach.XXXXXX")/report.json
        options=(--ci --emit-selector --save json "$report")
        option() { if [[ -n $2 ]]; then options+=("$1=$2"); fi; }
        option --manifest "$MANIFEST"
        option --catalog "$CATALOG"
        option --base-snapshot "$BASE_SNAPSHOT"
        option --base-manifest "$BASE_MANIFEST"
        option --base-catalog "$BASE_CATALOG"
        option --metabase "$METABASE"
        option --exposures "$EXPOSURES"
        option --policy "$POLICY"
        option --fail-on "$FAIL_ON"
        option --scope-git "$SCOPE_GIT"
        option --trusted-ref "$TRUSTED_REF"
        option --approvals "$APPROVALS"
        option --stale-after "$STALE_AFTER"
        option --adapter "$ADAPTER"
        if [[ $OVERRIDES != true ]]; then options+=(--no-overrides); fi
        command=impact
        if [[ $MEASURE == true ]]; then
          command=measure
          option --profiles-dir "$PROFILES_DIR"
          option --target "$TARGET"
          option --metabase-url "$URL"
          if [[ -n $API_KEY ]]; then export METABASE_API_KEY=$API_KEY; fi
        fi
        status=0
        "$RUNNER_TEMP/dbt-reach/run" "$command" "${options[@]}" || status=$?
        # A shut gate fails the last step, once the report is sent. Anything else has no report to send.
        if ((status > 1)) || [[ ! -f $report ]]; then exit 2; fi
        printf 'report=%s\nstatus=%s\n' "$report" "$status" >> "$GITHUB_OUTPUT"

    - id: send
      name: Send the report
      shell: bash
      env:
        REPORT: ${{ steps.impact.outputs.report }}
        COMMENT: ${{ inputs.comment }}
        KEY: ${{ inputs.comment-key }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        SLACK_BOT_TOKEN: ${{ inputs.slack-bot-token }}
        SLACK_WEBHOOK_URL: ${{ inputs.slack-webhook-url }}
      run: |
        options=("--key=$KEY")
        if [[ $COMMENT != true ]]; then options+=(--to slack); fi
        "$RUNNER_TEMP/dbt-reach/run" send "$REPORT" "${options[@]}" ||
          echo "::warning title=dbt-reach::The report was not delivered everywhere. The log says why; the verdict stands."

    - id: gate
      name: Apply the verdict
      shell: bash
      env:
        STATUS: ${{ steps.impact.outputs.status }}
      run: exit "$STATUS"
