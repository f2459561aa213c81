# The Metabase instance. ../README.md explains the notation.
search_path: dw_core
foreign_keys:
  consignments.shipper_id: accounts.shipper_id
  consignments.origin: depot_tree.depot_code
  scan_log.shipment_id: consignments.shipment_id
  scan_log.depot_code: depot_tree.depot_code
collections: {2: Board, 3: Network, 4: Commercial, 5: Treasury}
snippets:
  1: {name: delivered, content: "delivered_at IS NOT NULL"}
  2: {name: on time share, content: "AVG(CASE WHEN is_late THEN 0 ELSE 1 END)"}
segments:
  1: {name: Heavy, definition: {source-table: $$consignments, filter: [">", $consignments.chargeable_kg, 20]}}
cards:
  1: {name: Shipments booked, sql: "SELECT COUNT(1) AS n FROM consignments"}
  2: {name: On time share, sql: "SELECT service_label, {{snippet: on time share}} AS share FROM consignments WHERE {{snippet: delivered}} GROUP BY ALL"}
  3:
    name: Billed in a period
    sql: |
      SELECT SUM(billed) AS billed FROM dw_core.consignments
      WHERE booked_at >= {{since}} [[AND booking_channel = {{channel}}]]
    tags: {since: {type: date, value: "2025-02-01"}, channel: {type: text, value: api}}
  4:
    name: Weight by origin
    shape: mbql5
    sql: SELECT origin, MEDIAN(chargeable_kg) AS kg FROM dw_core.consignments WHERE {{service}} GROUP BY origin
    tags: {service: {field: consignments.service, value: economy}}
  5: {name: Account list, sql: "SELECT * FROM accounts"}
  6:
    name: Late shipments by segment
    sql: |
      SELECT segment, COUNT(*) AS late
      FROM consignments c, accounts a
      WHERE c.shipper_id = a.shipper_id AND is_late AND country = 'NL'
      GROUP BY segment
  7:
    name: Unsettled shipments
    sql: SELECT shipment_id, shipper_id, billed, booked_at FROM consignments WHERE NOT is_settled
  8:
    name: Debtors over their limit
    sql: |
      SELECT company, owed FROM accounts
      JOIN (SELECT shipper_id, SUM(billed) AS owed FROM {{#7-unsettled-shipments}} u GROUP BY 1) d USING (shipper_id)
      WHERE owed > credit_limit / 10
  9: {name: Slowest lanes, sql: "SELECT from_zone, to_zone FROM dw_reporting.lane_performance ORDER BY mean_transit_hours DESC, 1, 2 LIMIT 5"}
  10: {name: Failed attempts by depot, sql: "SELECT depot_code, attempted_scans / delivered_scans AS ratio FROM dw_reporting.scan_funnel"}
  11: {name: Express weight, sql: "SELECT origin, express FROM dw_reporting.service_mix"}
  12: {name: Charges by kind, sql: "SELECT charge, SUM(amount) AS amount FROM dw_reporting.charge_lines GROUP BY 1"}
  13: {name: Payouts by reason, sql: "SELECT detail, -SUM(amount) AS paid FROM dw_reporting.money_movements WHERE movement = 'payout' GROUP BY detail"}
  14: {name: Cash to date, sql: "SELECT week_start, cash_to_date FROM dw_reporting.weekly_cash ORDER BY week_start;"}
  15:
    name: Shippers to call
    shape: mbql5
    sql: SELECT company, contact_email FROM accounts WHERE shipper_id IN (SELECT shipper_id FROM dw_reporting.dormant_shippers)
  16: {name: Podium, sql: "SELECT contract, full_name, place FROM dw_reporting.driver_league WHERE place <= 3"}
  17:
    name: Uninsured claims
    sql: |
      SELECT service, SUM(claimed) AS claimed, SUM(claimed) / SUM(billed) AS loss_ratio
      FROM dw_reporting.claim_exposure WHERE NOT is_insured GROUP BY service
  18: {name: Hub totals, sql: "SELECT hub_code, scans FROM dw_reporting.hub_volume WHERE zone IS NULL"}
  19: {name: Handling needs, sql: "SELECT flag, COUNT(DISTINCT shipment_id) AS shipments FROM handling_flags GROUP BY flag"}
  20: {name: Credit headroom, sql: "SELECT company, credit.ceiling - credit.used AS headroom FROM dw_core.accounts_v2"}
  21: {name: Current limits, sql: "SELECT segment, SUM(credit_limit) AS total, MAX(dbt_valid_from) AS as_of FROM dw_history.shipper_history WHERE dbt_valid_to IS NULL GROUP BY 1"}
  22:
    name: Hours between scans
    sql: |
      SELECT kind, AVG(gap) AS hours FROM (
        SELECT kind, DATE_DIFF('hour', LAG(scanned_at) OVER journey, scanned_at) AS gap
        FROM scan_log WINDOW journey AS (PARTITION BY shipment_id ORDER BY scanned_at, scan_id)
      ) GROUP BY kind
  23:
    name: Last seen
    sql: |
      SELECT shipment_id, city FROM scan_log JOIN depot_tree USING (depot_code)
      QUALIFY ROW_NUMBER() OVER (PARTITION BY shipment_id ORDER BY scanned_at DESC, scan_id) = 1
  24:
    name: Depots in use
    sql: SELECT origin AS depot FROM consignments UNION SELECT depot_code FROM "warehouse"."dw_core"."depot_tree"
  25: {name: Voided bookings, sql: "SELECT COUNT(*) AS n FROM ops.shipments WHERE voided"}
  26: {name: Days to settle, sql: "SELECT currency, AVG(settled_on - issued_on) AS days FROM dw_base.base_invoices GROUP BY currency"}
  27: {name: Wage bill, sql: "SELECT depot_code, SUM(hourly_rate) * 8 AS daily FROM dw_base.base_drivers WHERE left_on IS NULL GROUP BY 1"}
  28:
    name: Delay board
    mbql: {source-table: $$worst_delays}
    twin: select * from dw_reporting.worst_delays
  29:
    name: Shipments by service
    shape: mbql5
    mbql: {source-table: $$consignments, aggregation: [[count]], breakout: [$consignments.service]}
    twin: select service, count(*) as count from dw_core.consignments group by 1
  30:
    name: Billed per month
    mbql: {source-table: $$consignments, aggregation: [[sum, $consignments.billed]], breakout: [$consignments.booked_at~month]}
    twin: select date_trunc('month', booked_at) as booked_at, sum(billed) as sum from dw_core.consignments group by 1
  31:
    name: Transit by country
    shape: mbql5
    mbql: {source-table: $$consignments, aggregation: [[avg, $consignments.transit_hours]], breakout: [$accounts.country<consignments.shipper_id]}
    twin: |
      select a.country, avg(c.transit_hours) as avg from dw_core.consignments c
      left join dw_core.accounts a on c.shipper_id = a.shipper_id group by 1
  32:
    name: Scans by zone
    mbql: {source-table: $$scan_log, aggregation: [[count]], breakout: [$depot_tree.zone<scan_log.depot_code]}
    twin: |
      select t.zone, count(*) as count from dw_core.scan_log s
      left join dw_core.depot_tree t on s.depot_code = t.depot_code group by 1
  33:
    name: Attempts by flag
    shape: mbql5
    mbql:
      source-table: $$handling_flags
      joins: [{alias: Shipment, source-table: $$consignments, strategy: inner-join, fields: none, condition: ["=", $handling_flags.shipment_id, $consignments.shipment_id@Shipment]}]
      aggregation: [[sum, $consignments.failed_attempts@Shipment]]
      breakout: [$handling_flags.flag]
    twin: |
      select h.flag, sum(c.failed_attempts) as sum from dw_core.handling_flags h
      join dw_core.consignments c on h.shipment_id = c.shipment_id group by 1
  34:
    name: Staff days
    type: model
    mbql: {source-table: $$driver_days, filter: ["=", $driver_days.contract, staff]}
    twin: select * from dw_core.driver_days where contract = 'staff'
  35:
    name: Stops per week
    shape: mbql5
    mbql: {source-table: card__34, aggregation: [[sum, ^stops/BigInteger]], breakout: [$driver_days.worked_on~week]}
    twin: "select date_trunc('week', worked_on) as worked_on, sum(stops) as sum from {{#34}} as source group by 1"
  36:
    name: Drop rate
    mbql:
      source-table: $$driver_days
      expressions: {rate: ["/", $driver_days.drops, $driver_days.stops]}
      aggregation: [[avg, [expression, rate]]]
    twin: select avg(drops / stops) as avg from dw_core.driver_days
  37:
    name: Express weight carried
    type: metric
    shape: mbql5
    mbql: {source-table: $$consignments, aggregation: [[sum, $consignments.chargeable_kg]], filter: ["=", $consignments.service, express]}
    twin: select sum(chargeable_kg) as sum from dw_core.consignments where service = 'express'
  38:
    name: Express weight by destination
    shape: mbql5
    mbql: {source-table: $$consignments, aggregation: [[metric, 37]], breakout: [$consignments.destination]}
    twin: select destination, sum(case when service = 'express' then chargeable_kg else 0 end) as sum from dw_core.consignments group by 1
  39:
    name: Heavy shipments
    mbql: {source-table: $$consignments, aggregation: [[count]], filter: [segment, 1]}
    twin: select count(*) as count from dw_core.consignments where chargeable_kg > 20
  40:
    name: Largest accounts
    mbql:
      source-table: $$accounts
      fields: [$accounts.company, $accounts.parent_company]
      order-by: [[desc, $accounts.shipments], [asc, $accounts.shipper_id]]
      limit: 25
    twin: select columns('^(company|parent_company)$') from dw_core.accounts order by shipments desc, shipper_id limit 25
  41:
    name: Busy days
    shape: mbql5
    mbql:
      source-query: {source-table: $$scan_log, aggregation: [[count]], breakout: [$scan_log.scanned_on]}
      filter: [">", ^count/Integer, 3]
    twin: select * from (select scanned_on, count(*) as count from dw_core.scan_log group by 1) as source where count > 3
  42:
    name: Depot directory
    shape: mbql5
    mbql: {source-table: $$depot_tree}
    twin: select * from dw_core.depot_tree
  43:
    name: Unsettled per month
    mbql: {source-table: card__7, aggregation: [[sum, ^billed/Decimal]]}
    twin: "select sum(billed) as sum from {{#7}} as source"
  44:
    name: Best four weeks
    mbql: {source-table: $$weekly_cash, aggregation: [[max, $weekly_cash.four_week_mean]]}
    twin: select max(four_week_mean) as max from dw_reporting.weekly_cash
  45: {name: Shipments before the migration, other_database: true, sql: "SELECT SUM(billed) FROM dw_core.consignments"}
dashboards:
  1: {name: Board pack, collection: 2, cards: [text, 1, 2, 14]}
  2: {name: Bookings, collection: 4, cards: [3, 4, 38], filters: [{card: 3, tag: channel}, {card: 4, tag: service}]}
  3: {name: Lanes, collection: 3, cards: [9, 11, 31]}
  4:
    name: Depots
    collection: 3
    cards: [10, 18, 41]
    filters:
      - card: 41
        target: $depot_tree.city<scan_log.depot_code
        twin: |
          select * from (
            select t.city, s.scanned_on, count(*) as count from dw_core.scan_log s
            left join dw_core.depot_tree t on s.depot_code = t.depot_code group by 1, 2
          ) as source where count > 3
  5: {name: Treasury, collection: 5, cards: [12, 13, 26, 44]}
  6: {name: Credit control, collection: 5, cards: [8, 20, 21, 43]}
  7:
    name: Service mix
    collection: 4
    cards: [29]
    filters:
      - {card: 29, target: $consignments.failed_attempts, twin: "select failed_attempts, service, count(*) as count from dw_core.consignments group by 1, 2"}
      - card: 29
        target: $accounts.segment<consignments.shipper_id
        twin: |
          select a.segment, c.service, count(*) as count from dw_core.consignments c
          left join dw_core.accounts a on c.shipper_id = a.shipper_id group by 1, 2
  8: {name: Drivers, collection: 3, cards: [16, 35, 36, 27]}
  9: {name: Claims, collection: 5, cards: [17, 19]}
  10: {name: Account management, collection: 4, cards: [[30, 39], 15, 40]}
  11: {name: Control tower, collection: 3, cards: [22, 23, 28]}
  12: {name: Data checks, collection: 3, cards: [text, 25, 45]}
