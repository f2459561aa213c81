# Each edit is [file, old text, new text], or one of delete, move and create.
join-fans-out:
  kind: join
  edits:
    - [fct_subscriptions.sql, "    s.member_id,\n", "    s.member_id,\n    t.tag,\n"]
    - [fct_subscriptions.sql, "p.plan_code = s.plan_code\n", "p.plan_code = s.plan_code\nleft join {{ ref('stg_member_tags') }} t on t.member_id = s.member_id\n"]
    - [_marts.yml, "      - input: ref('plans')\n", "      - input: ref('stg_member_tags')\n        rows: []\n      - input: ref('plans')\n"]
join-made-inner:
  kind: join
  edits: [[dim_clubs.sql, "left join", "join"]]
join-adds-ambiguous-name:
  kind: join
  edits:
    - [fct_classes.sql, "    classes.club_id,\n", "    classes.club_id,\n    clubs.city,\n"]
    - [fct_classes.sql, "using (class_id)\n", "using (class_id)\nleft join {{ ref('stg_clubs') }} as clubs on clubs.club_id = classes.club_id\n"]
filter-in-staging:
  kind: filter
  edits: [[stg_bookings.sql, "'bookings') }}\n", "'bookings') }}\nwhere status != 'cancelled'\n"]]
filter-beside-dev-limit:
  kind: filter
  edits: [[stg_payments.sql, "from source\n", "from source\nwhere status != 'failed'\n"]]
filter-only-in-production:
  kind: filter
  edits: [[limit_in_dev.sql, "    {%- endif %}", "    {%- else %}\n    where {{ column }} >= '2025-03-01'\n    {%- endif %}"]]
filter-in-incremental-branch:
  kind: filter
  edits: [[fct_visits.sql, "where checked_in_at > (", "where checked_in_at >= ("]]
logic-in-macro:
  kind: logic
  edits: [[cents_to_euros.sql, "100.0", "100"]]
logic-in-ephemeral:
  kind: logic
  edits: [[int_member_spend.sql, "status = 'paid'", "status in ('paid', 'refunded')"]]
logic-in-var:
  kind: logic
  edits: [[dbt_project.yml, "long_visit_minutes: 60", "long_visit_minutes: 90"]]
seed-price:
  kind: seed
  edits: [[plans.csv, "39.99", "42.99"]]
seed-header:
  kind: seed
  edits: [[regions.csv, "region_name", "name"]]
rename-mart-column:
  kind: rename
  edits: [[fct_classes.sql, "as no_shows", "as no_show_count"]]
rename-under-column-list:
  kind: rename
  edits: [[dim_members.sql, "as lifetime_value", "as ltv"]]
rename-in-incremental:
  kind: rename
  edits: [[fct_payments.sql, "    p.method,\n", "    p.method as payment_method,\n"]]
rename-behind-fixture:
  kind: rename
  edits:
    - [stg_subscriptions.sql, "    cancel_reason\n", "    cancel_reason as churn_reason\n"]
    - [fct_subscriptions.sql, "s.cancel_reason,", "s.churn_reason as cancel_reason,"]
rename-model:
  kind: rename
  edits: [{move: [club_days.sql, fct_club_days.sql]}]
drop-column-behind-filter:
  kind: drop
  edits: [[dim_clubs.sql, "    clubs.city,\n", ""]]
retype-to-text:
  kind: retype
  edits: [[club_days.sql, "    visit_date,\n", "    to_char(visit_date, 'YYYY-MM-DD') as visit_date,\n"]]
retype-under-incremental:
  kind: retype
  edits: [[fct_payments.sql, "    p.subscription_id,\n", "    'S-' || p.subscription_id as subscription_id,\n"]]
retype-in-contract:
  kind: retype
  edits: [[_marts.yml, "      - name: revenue\n        data_type: numeric(12, 2)", "      - name: revenue\n        data_type: numeric(12, 0)"]]
slip-trailing-comma:
  kind: slip
  edits: [[dim_clubs.sql, "    clubs.opened_on\n", "    clubs.opened_on,\n"]]
slip-semicolon:
  kind: slip
  edits: [[stg_classes.sql, "'classes') }}\n", "'classes') }};\n"]]
slip-not-grouped:
  kind: slip
  edits: [[club_days.sql, "    visit_date,\n", "    visit_date,\n    entry_method,\n"]]
slip-round-of-float:
  kind: slip
  edits: [[fct_classes.sql, "coalesce(bookings.attended, 0)::float / classes.capacity as", "round(coalesce(bookings.attended, 0)::float / classes.capacity, 2) as"]]
slip-other-warehouses-function:
  kind: slip
  edits: [[dim_members.sql, "        spend.last_paid_at\n", "        spend.last_paid_at,\n        datediff('day', members.joined_at, spend.last_paid_at) as days_to_last_payment\n"]]
slip-second-where:
  kind: slip
  edits: [[fct_payments.sql, "{% if is_incremental() %}", "where p.amount > 0\n{% if is_incremental() %}"]]
slip-column-outside-contract:
  kind: slip
  edits: [[monthly_revenue.sql, "as payers\n", "as payers,\n    count(*) as payments\n"]]
slip-input-without-fixture:
  kind: slip
  edits:
    - [fct_subscriptions.sql, "    s.member_id,\n", "    s.member_id,\n    m.referrer,\n"]
    - [fct_subscriptions.sql, "p.plan_code = s.plan_code\n", "p.plan_code = s.plan_code\nleft join {{ ref('stg_members') }} m on m.member_id = s.member_id\n"]
slip-misspelt-ref:
  kind: slip
  edits: [[dim_clubs.sql, "ref('stg_clubs')", "ref('stg_club')"]]
config-index-on-missing-column:
  kind: config
  edits: [[club_days.sql, "['club_id', 'visit_date']", "['club_id', 'day']"]]
config-unique-key:
  kind: config
  edits: [[fct_payments.sql, "unique_key='payment_id'", "unique_key='subscription_id'"]]
config-hook-removed:
  kind: config
  edits: [[dim_members.sql, "{{ config(post_hook=\"delete from {{ this }} where is_staff\") }}\n\n", ""]]
config-grant-removed:
  kind: config
  edits: [[dbt_project.yml, "    +schema: reference\n    +grants:\n      select: [reporter]", "    +schema: reference\n    +grants:\n      select: []"]]
config-snapshot-key:
  kind: config
  edits: [[member_history.sql, "unique_key='member_id'", "unique_key='id'"]]
harmless-lookup-join:
  kind: harmless
  edits:
    - [dim_members.sql, "        members.email,\n", "        clubs.club_name as home_club_name,\n        members.email,\n"]
    - [dim_members.sql, "= members.member_id\n", "= members.member_id\n    left join {{ ref('stg_clubs') }} as clubs on clubs.club_id = members.home_club_id\n"]
harmless-join-to-totals:
  kind: harmless
  edits:
    - [dim_clubs.sql, "    clubs.opened_on\n", "    clubs.opened_on,\n    classes.class_count\n"]
    - [dim_clubs.sql, "= clubs.region_code\n", "= clubs.region_code\nleft join (\n    select club_id, count(*) as class_count from {{ ref('stg_classes') }} group by 1\n) as classes on classes.club_id = clubs.club_id\n"]
harmless-column-beside-dev-limit:
  kind: harmless
  edits: [[stg_payments.sql, "    method,\n", "    method,\n    status = 'refunded' as is_refund,\n"]]
harmless-column-in-incremental:
  kind: harmless
  edits: [[fct_visits.sql, "    entry_method,\n", "    entry_method,\n    extract(isodow from checked_in_at) > 5 as is_weekend,\n"]]
harmless-column-with-contract:
  kind: harmless
  edits:
    - [monthly_revenue.sql, "as payers\n", "as payers,\n    count(*) as payments\n"]
    - [_marts.yml, "        data_type: bigint\n", "        data_type: bigint\n      - name: payments\n        data_type: bigint\n"]
harmless-dev-limit:
  kind: harmless
  edits: [[limit_in_dev.sql, "days=14", "days=30"]]
harmless-comment-in-staging:
  kind: harmless
  edits: [[stg_visits.sql, "select\n", "-- One row for each time that a member passes the gate.\nselect\n"]]
harmless-import-ctes:
  kind: harmless
  edits:
    - [fct_subscriptions.sql, "select\n", "with subscriptions as (\n    select * from {{ ref('stg_subscriptions') }}\n),\n\nplans as (\n    select * from {{ ref('plans') }}\n)\n\nselect\n"]
    - [fct_subscriptions.sql, "from {{ ref('stg_subscriptions') }} s\njoin {{ ref('plans') }} p", "from subscriptions as s\ninner join plans as p"]
rename-fixed-downstream:
  kind: rename
  edits:
    - [int_member_spend.sql, "as total_paid", "as amount_paid"]
    - [dim_members.sql, "spend.total_paid", "spend.amount_paid"]
harmless-docs-and-tests:
  kind: harmless
  edits:
    - [_marts.yml, "  - name: dim_clubs\n    columns:\n", "  - name: dim_clubs\n    description: One row for each club.\n    config:\n      tags: [daily]\n    columns:\n      - name: club_name\n        data_tests: [not_null]\n"]
harmless-new-model:
  kind: harmless
  edits:
    - create:
        - models/marts/tag_counts.sql
        - |
          select tag, count(*) as members, string_agg(distinct m.status, ', ') as statuses
          from {{ ref('stg_member_tags') }} t
          join {{ ref('stg_members') }} m using (member_id)
          group by tag
harmless-view-to-table:
  kind: harmless
  edits: [[stg_bookings.sql, "select\n", "{{ config(materialized='table') }}\n\nselect\n"]]
harmless-index:
  kind: harmless
  edits: [[dim_clubs.sql, "select\n", "{{ config(indexes=[{'columns': ['club_id'], 'unique': true}]) }}\n\nselect\n"]]
harmless-analyze-hook:
  kind: harmless
  edits: [[fct_classes.sql, "{% set statuses", "{{ config(post_hook='analyze {{ this }}') }}\n{% set statuses"]]
harmless-unit-test:
  kind: harmless
  edits:
    - [_marts.yml, "unit_tests:\n", "unit_tests:\n  - name: a_club_without_a_region_is_other\n    model: dim_clubs\n    given:\n      - input: ref('stg_clubs')\n        rows: [{club_id: 1, region_code: X}]\n      - input: ref('regions')\n        rows: [{region_code: \"N\", region_name: North}]\n    expect:\n      rows: [{club_id: 1, region: Other}]\n\n"]
harmless-column-in-snapshot:
  kind: harmless
  edits: [[member_history.sql, "home_club_id, ", "home_club_id, referrer, "]]
