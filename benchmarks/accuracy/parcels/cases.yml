# Each edit is [file, old text, new text], or one of delete, move and create.
drop-channel:
  kind: drop
  edits: [[consignments.sql, "     , s.booking_channel\n", ""]]
drop-behind-filter:
  kind: drop
  edits: [[consignments.sql, "     , COALESCE(m.failed_attempts, 0) AS failed_attempts\n", ""]]
drop-from-ephemeral:
  kind: drop
  edits: [[billing.sql, ", BOOL_AND(settled_on IS NOT NULL) AS is_settled", ""]]
drop-through-exclude:
  kind: drop
  edits: [[accounts_v2.sql, "EXCLUDE (contact_email)", "EXCLUDE (contact_email, company)"]]
drop-pivot-value:
  kind: drop
  edits: [[service_mix.sql, ", 'express'", ""]]
drop-listed-column:
  kind: drop
  edits: [[accounts_v1.sql, "     , p.company AS parent_company\n", ""]]
drop-from-snapshot:
  kind: drop
  edits: [[shipper_history.sql, "segment, credit_limit", "credit_limit"]]
rename-lateral-alias:
  kind: rename
  edits: [[consignments.sql, transit_hours, hours_in_transit, all]]
rename-struct-field:
  kind: rename
  edits: [[accounts_v2.sql, "'ceiling'", "'cap'"]]
rename-in-macro-loop:
  kind: rename
  edits: [[scan_funnel.sql, "AS {{ kind }}_scans", "AS n_{{ kind }}"]]
rename-first-union-arm:
  kind: rename
  edits: [[receipts.sql, "AS detail", "AS currency_code"]]
rename-unpivoted-column:
  kind: rename
  edits:
    - [charge_lines.sql, "carriage, fuel, tax FROM", "carriage, fuel AS surcharge, tax FROM"]
    - [charge_lines.sql, "IN (carriage, fuel, tax)", "IN (carriage, surcharge, tax)"]
rename-inside-ephemeral:
  kind: rename
  edits:
    - [milestones.sql, "AS failed_attempts", "AS misses"]
    - [consignments.sql, "m.failed_attempts", "m.misses"]
retype-date-to-text:
  kind: retype
  edits: [[driver_days.sql, "r.scanned_on AS worked_on", "STRFTIME(r.scanned_on, '%d %b %Y') AS worked_on"]]
retype-money-to-text:
  kind: retype
  edits: [[base_drivers.sql, "{{ from_cents('hourly_rate_cents') }}", "'EUR ' || {{ from_cents('hourly_rate_cents') }}"]]
retype-seed-column:
  kind: retype
  edits: [[dbt_project.yml, "decimal(8, 4)", "decimal(8, 1)"]]
add-ambiguous-column:
  kind: add
  edits: [[consignments.sql, "     , b.billed\n", "     , 'NL' AS country\n     , b.billed\n"]]
add-column-to-union-arm:
  kind: add
  edits: [[receipts.sql, " AS amount", " AS amount, invoice_id"]]
add-column-under-pivot:
  kind: add
  edits: [[service_mix.sql, "SELECT origin, service", "SELECT origin, booking_channel, service"]]
add-column-under-group-by-all:
  kind: add
  edits: [[billing.sql, "SELECT shipment_id,", "SELECT shipment_id, currency,"]]
add-lookup-that-fans-out:
  kind: join
  edits:
    - [driver_days.sql, "FROM on_road AS r, {{ ref('base_drivers') }} AS d", "FROM on_road AS r, {{ ref('base_drivers') }} AS d\nLEFT JOIN {{ ref('base_depots') }} AS sub ON sub.parent_code = d.depot_code"]
join-left-to-inner:
  kind: join
  edits: [[consignments.sql, "LEFT JOIN {{ ref('service_levels') }}", "JOIN {{ ref('service_levels') }}"]]
join-swap-self-join-sides:
  kind: join
  edits: [[lane_performance.sql, "o.zone AS from_zone\n     , d.zone AS to_zone", "d.zone AS from_zone\n     , o.zone AS to_zone"]]
logic-named-window:
  kind: logic
  edits: [[weekly_cash.sql, "by_week AS (ORDER BY week_start)", "by_week AS (ORDER BY week_start DESC)"]]
logic-json-path:
  kind: logic
  edits: [[base_shipments.sql, "$.channel", "$.ref"]]
logic-ephemeral-aggregate:
  kind: logic
  edits: [[milestones.sql, "MAX(scanned_at)", "MIN(scanned_at)"]]
logic-recursive-depth:
  kind: logic
  edits: [[depot_tree.sql, "walk.depth + 1", "walk.depth + 2"]]
logic-correlated-subquery:
  kind: logic
  edits: [[claim_exposure.sql, "h.flag = 'insured'", "h.flag = 'signature'"]]
filter-dedupe-order:
  kind: filter
  edits: [[base_scans.sql, "loaded_at DESC", "loaded_at"]]
filter-incremental:
  kind: filter
  edits: [[scan_log.sql, "depot_code <> 'D15'", "depot_code NOT IN ('D15', 'D3')"]]
filter-shippers:
  kind: filter
  edits: [[base_shippers.sql, "FROM 'internal'", "FROM 'internal' AND contact_email IS NOT NULL"]]
var-divisor:
  kind: var
  edits: [[dbt_project.yml, "volumetric_divisor: 5000", "volumetric_divisor: 4000"]]
macro-rounding:
  kind: macro
  edits: [[money.sql, "DECIMAL(12, 2)", "DECIMAL(12, 0)"]]
macro-introspection:
  kind: macro
  edits: [[scan_kinds.sql, " ORDER BY 1", " WHERE kind <> 'attempted' ORDER BY 1"]]
seed-sla:
  kind: seed
  edits: [[service_levels.csv, "Standard,3", "Standard,2"]]
hook-edit:
  kind: config
  edits: [[driver_league.sql, "contract = 'agency'", "contract <> 'staff'"]]
snapshot-updated-at:
  kind: config
  edits: [[shipper_history.sql, "updated_at='modified_at'", "updated_at='onboarded_on'"]]
move-to-ephemeral:
  kind: move
  edits: [[handling_flags.sql, "SELECT s.shipment_id", "{{ config(materialized='ephemeral') }}\nSELECT s.shipment_id"]]
move-alias-to-new-version:
  kind: move
  edits:
    - [schema.yml, "        config: {alias: accounts}\n      - v: 2\n", "      - v: 2\n        config: {alias: accounts}\n"]
delete-model:
  kind: delete
  edits: [{delete: hub_volume.sql}]

harmless-restyle:
  kind: harmless
  edits:
    - [lane_performance.sql, "SELECT o.zone AS from_zone\n     , d.zone AS to_zone\n     , COUNT(*) AS shipments", "-- Zones at both ends of a delivered shipment.\nselect\n    o.zone as from_zone,\n    d.\"zone\" as to_zone,\n    count(*) shipments"]
    - [lane_performance.sql, "GROUP BY o.zone, d.zone", "group by 1, 2"]
    - [scan_log.sql, "CAST(scanned_at AS DATE)", "scanned_at::date"]
    - [scan_log.sql, "<> 'D15'", "!= 'D15'"]
harmless-subquery-to-cte:
  kind: harmless
  edits:
    - [accounts_v1.sql, "LEFT JOIN (\n    SELECT shipper_id, COUNT(*) AS shipments, SUM(billed) AS lifetime_billed\n    FROM {{ ref('consignments') }}\n    GROUP BY 1\n) AS totals", "LEFT JOIN totals"]
    - [accounts_v1.sql, "SELECT a.shipper_id", "WITH totals AS (\n    SELECT shipper_id, SUM(billed) AS lifetime_billed, COUNT(*) AS shipments\n    FROM {{ ref('consignments') }}\n    GROUP BY shipper_id\n)\nSELECT a.shipper_id"]
harmless-extract-model:
  kind: harmless
  edits:
    - create: [models/core/weekly_totals.sql, "SELECT CAST(DATE_TRUNC('week', moved_on) AS DATE) AS week_start, SUM(amount) AS net_cash\nFROM {{ ref('money_movements') }}\nGROUP BY week_start\n"]
    - [weekly_cash.sql, "(\n    SELECT CAST(DATE_TRUNC('week', moved_on) AS DATE) AS week_start, SUM(amount) AS net_cash\n    FROM {{ ref('money_movements') }}\n    GROUP BY week_start\n)", "{{ ref('weekly_totals') }}"]
harmless-inline-ephemeral:
  kind: harmless
  edits:
    - {delete: billing.sql}
    - [consignments.sql, "{{ ref('billing') }}", "(\n    SELECT shipment_id, SUM(carriage + fuel) AS billed, BOOL_AND(settled_on IS NOT NULL) AS is_settled\n    FROM {{ ref('base_invoices') }}\n    GROUP BY shipment_id\n)"]
harmless-move-filter-between-ctes:
  kind: harmless
  edits:
    - [driver_days.sql, " WHERE driver_id IS NOT NULL", ""]
    - [driver_days.sql, "'delivered')\n", "'delivered') AND driver_id IS NOT NULL\n"]
harmless-comma-join-to-explicit:
  kind: harmless
  edits:
    - [lane_performance.sql, "AS c, {{ ref('depot_tree') }} AS o, {{ ref('depot_tree') }} AS d\nWHERE o.depot_code = c.origin\n  AND d.depot_code = c.destination\n  AND c.delivered_at", "AS c\nINNER JOIN {{ ref('depot_tree') }} AS o ON c.origin = o.depot_code\nINNER JOIN {{ ref('depot_tree') }} AS d ON c.destination = d.depot_code\nWHERE c.delivered_at"]
harmless-using-to-on:
  kind: harmless
  edits: [[hub_volume.sql, "USING (depot_code)", "ON t.depot_code = s.depot_code"]]
harmless-add-grouped-lookup:
  kind: harmless
  edits:
    - [consignments.sql, "     , b.is_settled\n", "     , b.is_settled\n     , COALESCE(k.claim_count, 0) AS claim_count\n"]
    - [consignments.sql, "LEFT JOIN {{ ref('service_levels') }}", "LEFT JOIN (\n    SELECT shipment_id, COUNT(*) AS claim_count FROM {{ ref('base_claims') }} GROUP BY 1\n) AS k USING (shipment_id)\nLEFT JOIN {{ ref('service_levels') }}"]
harmless-add-deduplicated-lookup:
  kind: harmless
  edits:
    - create: [models/core/last_bookings.sql, "SELECT shipper_id, booked_at, service\nFROM {{ ref('base_shipments') }}\nQUALIFY ROW_NUMBER() OVER (PARTITION BY shipper_id ORDER BY booked_at DESC, shipment_id) = 1\n"]
    - [accounts_v1.sql, "     , totals.lifetime_billed\n", "     , totals.lifetime_billed\n     , latest.booked_at AS last_booked_at\n"]
    - [accounts_v1.sql, "LEFT JOIN (\n", "LEFT JOIN {{ ref('last_bookings') }} AS latest ON latest.shipper_id = a.shipper_id\nLEFT JOIN (\n"]
harmless-add-column-through-layers:
  kind: harmless
  edits:
    - [base_shipments.sql, "     , s.booked_at\n", "     , s.extras ->> '$.ref' AS shipper_reference\n     , s.booked_at\n"]
    - [consignments.sql, "     , s.booked_at\n", "     , s.shipper_reference\n     , m.picked_up_at\n     , s.booked_at\n"]
harmless-inline-named-window:
  kind: harmless
  edits:
    - [driver_league.sql, "OVER peers", "OVER (PARTITION BY contract ORDER BY SUM(drops) DESC)"]
    - [driver_league.sql, "WINDOW peers AS (PARTITION BY contract ORDER BY SUM(drops) DESC)\n", ""]
harmless-spell-out-stars:
  kind: harmless
  edits:
    - [base_depots.sql, "* RENAME (code AS depot_code)", "code AS depot_code, city, zone, parent_code, docks"]
    - [money_movements.sql, "SELECT *", "SELECT moved_on, movement, detail, amount"]
    - [depot_tree.sql, "walk.*", "walk.depot_code, walk.hub_code, walk.depth"]
harmless-expand-lateral-alias:
  kind: harmless
  edits: [[consignments.sql, ", transit_hours >", ", DATE_DIFF('hour', s.booked_at, m.delivered_at) >"]]
harmless-subquery-to-qualify:
  kind: harmless
  edits:
    - [base_scans.sql, "SELECT scan_id,", "SELECT id AS scan_id,"]
    - [base_scans.sql, "(\n    SELECT id AS scan_id, *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY loaded_at DESC) AS recency\n    FROM {{ source('ops', 'scans') }}\n) AS versions\nWHERE recency = 1", "{{ source('ops', 'scans') }}\nQUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY loaded_at DESC) = 1"]
harmless-literal-to-var-and-macro:
  kind: harmless
  edits:
    - [dbt_project.yml, "vars:\n", "vars:\n  delay_board_size: 40\n"]
    - [worst_delays.sql, "LIMIT 40", "LIMIT {{ var('delay_board_size') }}"]
    - create: [macros/count_kind.sql, "{% macro count_kind(kind) %}COUNT(*) FILTER (WHERE kind = '{{ kind }}'){% endmacro %}\n"]
    - [milestones.sql, "COUNT(*) FILTER (WHERE kind = 'attempted')", "{{ count_kind('attempted') }}"]
harmless-config-docs-and-index:
  kind: harmless
  edits:
    - [charge_lines.sql, "materialized='view'", "materialized='table', tags=['treasury']"]
    - [hub_volume.sql, "SELECT t.hub_code", "{{ config(post_hook='ANALYZE {{ this }}') }}\nSELECT t.hub_code"]
    - [schema.yml, "      - name: stops\n", "      - name: drops\n        description: Parcels handed over.\n        data_tests: [not_null]\n      - name: stops\n"]
harmless-move-expression-upstream:
  kind: harmless
  edits:
    - [base_invoices.sql, "     , i.settled_on\n", "     , i.settled_on\n     , i.settled_on IS NOT NULL AS is_paid\n"]
    - [billing.sql, "BOOL_AND(settled_on IS NOT NULL)", "BOOL_AND(is_paid)"]
    - [receipts.sql, "WHERE settled_on IS NOT NULL", "WHERE is_paid"]
harmless-reorder-joins:
  kind: harmless
  edits:
    - [consignments.sql, "LEFT JOIN {{ ref('service_levels') }} AS l USING (service)\n", ""]
    - [consignments.sql, "LEFT JOIN {{ ref('milestones') }}", "LEFT JOIN {{ ref('service_levels') }} AS l USING (service)\nLEFT JOIN {{ ref('milestones') }}"]
