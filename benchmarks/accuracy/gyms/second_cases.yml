# Written after dbt-reach had been tuned to cases.yml. Run with `--set gyms --cases FILE --out FOLDER`.
join-on-part-of-a-key:
  kind: join
  edits:
    - [dim_clubs.sql, "    clubs.opened_on\n", "    clubs.opened_on,\n    classes.class_name\n"]
    - [dim_clubs.sql, "= clubs.region_code\n", "= clubs.region_code\nleft join {{ ref('stg_classes') }} as classes on classes.club_id = clubs.club_id\n"]
join-then-filter:
  kind: join
  edits:
    - [dim_members.sql, "= members.member_id\n", "= members.member_id\n    left join {{ ref('stg_clubs') }} as clubs on clubs.club_id = members.home_club_id\n    where clubs.city != 'Corley'\n"]
loop-loses-a-value:
  kind: drop
  edits: [[fct_classes.sql, "'no_show', ", ""]]
column-list-loses-a-column:
  kind: drop
  edits: [[member_export.sql, "'is_staff']", "'is_staff', 'referrer']"]]
column-that-a-hook-needs:
  kind: drop
  edits: [[dim_members.sql, "        members.is_staff,\n", ""]]
column-dropped-from-incremental:
  kind: drop
  edits: [[fct_payments.sql, "    p.subscription_id,\n", ""]]
seed-gains-a-column:
  kind: seed
  edits: [[regions.csv, "region_name\nN,North\nS,South\nW,West", "region_name,climate\nN,North,cold\nS,South,warm\nW,West,wet"]]
seed-repeats-a-key:
  kind: seed
  edits: [[plans.csv, "trial,Trial,free,0\n", "trial,Trial,free,0\nplus,Plus (2025),standard,44.99\n"]]
schema-moved:
  kind: config
  edits: [[fct_classes.sql, "{% set statuses", "{{ config(schema='studio') }}\n{% set statuses"]]
model-disabled:
  kind: config
  edits: [[member_export.sql, "materialized='view'", "materialized='view', enabled=false"]]
grant-hook-removed:
  kind: config
  edits: [[dbt_project.yml, "      +post-hook:\n        - \"grant select on {{ this }} to reporter\"\n", ""]]
fails-on-schema-change:
  kind: config
  edits:
    - [fct_visits.sql, "append_new_columns", "fail"]
    - [fct_visits.sql, "    entry_method,\n", "    entry_method,\n    checked_out_at,\n"]
lookback-shortened:
  kind: logic
  edits: [[dbt_project.yml, "payment_lookback_days: 3", "payment_lookback_days: 0"]]
slip-alias-in-where:
  kind: slip
  edits: [[fct_classes.sql, "using (class_id)\n", "using (class_id)\nwhere fill_rate > 0\n"]]
slip-double-quoted-text:
  kind: slip
  edits: [[int_member_spend.sql, "'paid'", "\"paid\""]]
slip-subquery-without-alias:
  kind: slip
  edits: [[stg_bookings.sql, "from {{ source('app', 'bookings') }}", "from (select * from {{ source('app', 'bookings') }})"]]
slip-coalesce-of-mixed-types:
  kind: slip
  edits: [[dim_members.sql, "        members.home_club_id,\n", "        coalesce(members.home_club_id, 'none') as home_club_id,\n"]]
slip-qualify:
  kind: slip
  edits: [[stg_subscriptions.sql, "'subscriptions') }}\n", "'subscriptions') }}\nqualify row_number() over (partition by id order by started_on desc) = 1\n"]]
slip-contract-type:
  kind: slip
  edits: [[monthly_revenue.sql, "paid_at)::date as month", "paid_at) as month"]]
harmless-column-in-a-loop:
  kind: harmless
  edits: [[fct_classes.sql, "'cancelled']", "'cancelled', 'waitlisted']"]]
harmless-new-macro:
  kind: harmless
  edits:
    - {create: [macros/clean_email.sql, "{% macro clean_email(column) %}lower(trim({{ column }})){% endmacro %}\n"]}
    - [stg_members.sql, "lower(trim(email))", "{{ clean_email('email') }}"]
harmless-group-by-names:
  kind: harmless
  edits: [[monthly_revenue.sql, "group by 1, 2", "group by plan_code, date_trunc('month', paid_at)::date"]]
harmless-dev-limit-added:
  kind: harmless
  edits: [[stg_classes.sql, "'classes') }}\n", "'classes') }}\n{{ limit_in_dev('starts_at') }}\n"]]
harmless-column-ignored-by-incremental:
  kind: harmless
  edits: [[fct_payments.sql, "    p.method,\n", "    p.method,\n    p.paid_at::date as paid_on,\n"]]
