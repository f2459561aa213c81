-- An invented parcel carrier. Every value is a hash of the row number, so each load is identical.
create temp macro roll(i, salt, n) as ('0x' || substr(md5(salt || i), 1, 8))::bigint % n;
create temp macro pick(i, salt, items) as items[1 + roll(i, salt, len(items))];
create temp macro day(i, salt, days) as date '2025-01-01' + roll(i, salt, days)::int;
create temp macro depot(i, salt) as 'D' || roll(i, salt, 16);
create schema ops;

create table ops.shippers as
select i::int as id, pick(i, 'n', ['Alder', ' Birch', 'cedar ', 'Dune']) || ' ' || i || pick(i, 'n2', ['', ' ']) as company,
    pick(i, 's', ['retail', 'retail', 'pharma', 'industrial', 'internal', null]) as segment,
    case when roll(i, 'p', 3) = 0 then (1 + roll(i, 'p2', 12))::int end as parent_id,
    pick(i, 'c', ['NL', 'NL', 'be', 'DE', 'GB', null]) as country,
    case when roll(i, 'e', 6) > 0 then 'desk' || i || '@shipper.example' end as contact_email,
    pick(i, 'l', [0, 50000, 125050, 900000, null]) as credit_limit_cents,
    day(i, 'o', 60) as onboarded_on,
    day(i, 'm', 200)::timestamp as modified_at
from range(1, 121) t(i);

-- A tree of depots. Codes D14 and D15 are scanned but unknown.
create table ops.depots as
select 'D' || i as code, 'Town ' || i as city, pick(i, 'z', ['north', 'south', 'coast', null]) as zone,
    case when i > 0 then 'D' || ((i - 1) // 2) end as parent_code, (2 + roll(i, 'c', 9))::int as docks
from range(14) t(i);

create table ops.drivers as
select i::int as id, 'Driver ' || i as full_name, depot(i, 'dd') as depot_code,
    pick(i, 'k', ['staff', 'staff', 'agency', null]) as contract,
    (1400 + roll(i, 'r', 1200))::int as hourly_rate_cents, day(i, 'h', 30) as hired_on,
    case when roll(i, 'x', 5) = 0 then day(i, 'x2', 120) + 30 end as left_on
from range(1, 41) t(i);

-- Some shipments have no shipper, an unknown one, no scans or no invoice.
create table ops.shipments as
select i::int as id, nullif(roll(i, 'sh', 100), 0)::int + 25 as shipper_id,
    depot(i, 'or') as origin, depot(i, 'de') as destination,
    pick(i, 'sv', ['economy', 'economy', 'standard', 'express', 'freight', null]) as service,
    {'length': (10 + roll(i, 'l', 90))::int, 'width': (10 + roll(i, 'w', 50))::int, 'height': roll(i, 'h', 40)::int} as dims,
    nullif(roll(i, 'g', 40), 0)::int * 730 as weight_g,
    pick(i, 'f', [[], ['fragile'], ['fragile', 'insured'], ['chilled', 'signature', 'insured'], null]) as flags,
    pick(i, 'j', ['{"channel":"api","ref":"a"}', '{"channel":"portal","ref":"b"}', '{"ref":"c"}', null])::json as extras,
    day(i, 'b', 150) + to_minutes(roll(i, 'b2', 1440)) as booked_at,
    roll(i, 'v', 14) = 0 as voided
from range(1, 701) t(i);

-- The last 200 rows repeat an earlier id with other values.
create table ops.scans as
select (1 + i % 2200)::int as id, (1 + roll(i, 's', 720))::int as shipment_id,
    nullif(roll(i, 'd', 44), 0)::int as driver_id, depot(i, 'p') as depot_code,
    pick(i, 'k', ['pickup', 'sorted', 'sorted', 'attempted', 'delivered']) as kind,
    day(1 + roll(i, 's', 720), 'b', 150) + 1 + to_minutes(roll(i, 't', 9000)) as scanned_at,
    timestamp '2025-07-01' + to_seconds(i) as loaded_at
from range(2400) t(i);

create table ops.invoices as
select i::int as id, (1 + roll(i, 's', 720))::int as shipment_id, pick(i, 'c', ['EUR', 'EUR', 'GBP', 'CHF', 'SEK']) as currency,
    (450 + roll(i, 'n', 9000))::int as net_cents, pick(i, 'f', [0, 55, 130, null]) as fuel_cents,
    roll(i, 't', 900)::int as tax_cents, day(i, 'i', 170) as issued_on,
    case when roll(i, 'p', 4) > 0 then day(i, 'i', 170) + roll(i, 'p2', 60)::int end as settled_on
from range(1, 801) t(i);

create table ops.claims as
select i::int as id, (1 + roll(i, 'cs', 720))::int as shipment_id, pick(i, 'r', ['lost', 'damaged', 'late', null]) as reason,
    (500 + roll(i, 'a', 20000))::int as claimed_cents, pick(i, 'o', ['paid', 'paid', 'rejected', 'open', null]) as outcome,
    day(i, 'd', 170) as opened_on
from range(1, 181) t(i);
