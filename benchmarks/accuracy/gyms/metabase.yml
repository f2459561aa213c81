# The Metabase instance. ../README.md explains the notation.
search_path: marts
role: reporter
foreign_keys:
  dim_members.home_club_id: dim_clubs.club_id
  fct_visits.club_id: dim_clubs.club_id
  fct_classes.club_id: dim_clubs.club_id
  fct_payments.member_id: dim_members.member_id
collections: {2: Leadership, 3: Finance, 4: Operations, 5: Marketing}
snippets:
  1: {name: paid, content: "status = 'paid'"}
segments:
  1: {name: Active, definition: {source-table: $$dim_members, filter: ["=", $dim_members.status, active]}}
cards:
  1: {name: Active members, sql: "select count(*) as members from marts.dim_members where status = 'active'"}
  2: {name: Revenue by month, sql: "select month, sum(revenue) as revenue from marts.monthly_revenue group by 1 order by 1"}
  3: {name: Refund share, sql: "select sum(refunds) / sum(revenue) as share from monthly_revenue"}
  4:
    name: Payments by method
    sql: |
      select method, sum(amount) as amount, count(*) as payments
      from marts.fct_payments
      where {{snippet: paid}} [[and paid_at >= {{since}}]]
      group by method
    tags: {since: {type: date, value: "2025-02-01"}}
  5: {name: Failed payments, sql: "select payment_id, member_id, amount, paid_at from fct_payments where status = 'failed'"}
  6:
    name: Members with failed payments
    shape: mbql5
    sql: |
      select m.email, count(*) as failures
      from {{#5-failed-payments}} f
      join dim_members m on m.member_id = f.member_id
      group by 1
  7: {name: Monthly recurring revenue, sql: "select tier, sum(monthly_fee) as mrr from marts.fct_subscriptions where is_active group by tier"}
  8:
    name: Why members cancel
    sql: |
      select coalesce(cancel_reason, 'not given') as reason, count(*) as cancellations, avg(days_subscribed) as avg_days
      from marts.fct_subscriptions
      where not is_active
      group by 1
  9:
    name: Visits by club
    sql: |
      select club_name, sum(visits) as visits
      from club_days
      join dim_clubs using (club_id)
      group by club_name
  10: {name: Long visits by week, sql: "select date_trunc('week', visit_date)::date as week, sum(long_visits) as long_visits from marts.club_days group by 1"}
  11:
    name: Busiest hours
    sql: |
      select extract(hour from checked_in_at) as hour, count(*) as visits
      from marts.fct_visits
      where {{entry}}
      group by 1
    tags: {entry: {field: fct_visits.entry_method, value: app}}
  12: {name: Fullest classes, sql: "select class_name, starts_at, fill_rate from marts.fct_classes order by fill_rate desc, class_id limit 10"}
  13:
    name: No-shows by city
    sql: |
      select city, sum(no_shows)::numeric / nullif(sum(booked), 0) as no_show_rate
      from fct_classes c
      join dim_clubs d on d.club_id = c.club_id
      group by city
  14: {name: Export for the mailing tool, sql: "select * from marts.member_export"}
  15: {name: Status changes, sql: "select status, count(*) as versions from history.member_history where dbt_valid_to is not null group by status"}
  16: {name: Price list, sql: "select plan_name, monthly_fee from reference.plans"}
  17:
    name: Members who never came
    sql: |
      select member_id, joined_on from dim_members m
      where not exists (select 1 from fct_visits v where v.member_id = m.member_id)
  18:
    name: Members by referrer
    mbql: {source-table: $$dim_members, aggregation: [[count]], breakout: [$dim_members.referrer]}
    twin: select referrer, count(*) as count from marts.dim_members group by referrer
  19:
    name: Lifetime value by region
    shape: mbql5
    mbql:
      source-table: $$dim_members
      aggregation: [[avg, $dim_members.lifetime_value]]
      breakout: [$dim_clubs.region<dim_members.home_club_id]
    twin: |
      select c.region, avg(m.lifetime_value) as avg from marts.dim_members m
      left join marts.dim_clubs c on m.home_club_id = c.club_id group by 1
  20:
    name: New members by month
    mbql: {source-table: $$dim_members, aggregation: [[count]], breakout: [$dim_members.joined_on~month]}
    twin: select date_trunc('month', joined_on) as joined_on, count(*) as count from marts.dim_members group by 1
  21:
    name: Average visit length
    shape: mbql5
    mbql: {source-table: $$fct_visits, aggregation: [[avg, $fct_visits.minutes]]}
    twin: select avg(minutes) as avg from marts.fct_visits
  22:
    name: Subscriptions by plan
    mbql: {source-table: $$fct_subscriptions, aggregation: [[count]], breakout: [$fct_subscriptions.plan_name]}
    twin: select plan_name, count(*) as count from marts.fct_subscriptions group by plan_name
  23:
    name: Attendance by class
    mbql: {source-table: $$fct_classes, aggregation: [[sum, $fct_classes.attended]], breakout: [$fct_classes.class_name]}
    twin: select class_name, sum(attended) as sum from marts.fct_classes group by class_name
  24:
    name: Clubs
    mbql: {source-table: $$dim_clubs}
    twin: select * from marts.dim_clubs
  25:
    name: Paying members by plan
    mbql: {source-table: $$monthly_revenue, aggregation: [[max, $monthly_revenue.payers]], breakout: [$monthly_revenue.plan_code]}
    twin: select plan_code, max(payers) as max from marts.monthly_revenue group by plan_code
dashboards:
  1: {name: Weekly review, collection: 2, cards: [text, 1, 2, 7, 9]}
  2: {name: Billing, collection: 3, cards: [3, 4, 5, 6, 25], filters: [{card: 4, tag: since}]}
  3: {name: Plans, collection: 3, cards: [8, 16, 22]}
  4:
    name: Club floor
    collection: 4
    cards: [10, 11, 21, 24]
    filters:
      - {card: 11, tag: entry}
      - card: 21
        target: $dim_clubs.city<fct_visits.club_id
        twin: |
          select c.city, avg(v.minutes) as avg from marts.fct_visits v
          left join marts.dim_clubs c on v.club_id = c.club_id group by 1
  5: {name: Classes, collection: 4, cards: [12, 13, 23]}
  6: {name: Growth, collection: 5, cards: [18, 19, 20]}
  7: {name: Retention, collection: 5, cards: [14, 15, 17]}
