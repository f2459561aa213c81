-- Invented data. Every value follows from a row's number, so each build gets the same rows.
create role reporter;
create schema app;

create table app.clubs as
select n as id,
       (array['Harbour', 'Old Town', 'Riverside', 'Airport', 'Campus', 'Hillcrest', 'Market', 'Lakeside'])[n] as name,
       (array['Aldwick', 'Brenford', 'Corley'])[1 + n % 3] as city,
       (array['N', 'S', 'W', 'X'])[1 + n % 4] as region_code,
       date '2018-01-01' + n * 200 as opened_on
from generate_series(1, 8) as n;

create table app.members as
select n as id,
       case when n % 41 > 0 then 1 + n * 5 % 8 end as home_club_id,
       case when n % 9 = 0 then ' Member' else 'member' end || n || '@example.com' as email,
       (array['active', 'active', 'active', 'frozen', 'left'])[1 + n * 7 % 5]::varchar(10) as status,
       (array['friend', 'search', 'poster', null])[1 + n * 3 % 4] as referrer,
       n % 23 = 0 as is_staff,
       timestamp '2024-06-01' + n * interval '26 hours' as joined_at,
       timestamp '2025-04-01' + n * interval '1 hour' as updated_at
from generate_series(1, 240) as n;

create table app.member_tags as
select n as member_id, tag
from generate_series(1, 240) as n, (values ('student', 3), ('corporate', 4), ('senior', 7)) as tags (tag, every)
where n % every = 0;

create table app.subscriptions as
select n as id,
       1 + n * 7 % 220 as member_id,
       (array['basic', 'plus', 'plus', 'all_in', 'trial'])[1 + n * 3 % 5] as plan_code,
       date '2024-07-01' + n % 270 as started_on,
       case when n % 3 = 0 then date '2024-07-01' + n % 270 + 20 + n % 130 end as ended_on,
       case when n % 3 = 0 then (array['price', 'moved', 'injury', null])[1 + n % 4] end as cancel_reason
from generate_series(1, 300) as n;

create table app.payments as
select n as id,
       1 + n * 13 % 300 as subscription_id,
       1999 + n * 37 % 4000 as amount_cents,
       case when n % 11 = 0 then 'failed' when n % 17 = 0 then 'refunded' else 'paid' end as status,
       (array['card', 'debit', 'cash'])[1 + n % 7 % 3] as method,
       timestamp '2025-01-01' + n * interval '3 hours' as paid_at
from generate_series(1, 900) as n;

create table app.visits as
select n as id,
       1 + n * 31 % 229 as member_id,
       1 + n % 11 % 8 as club_id,
       (array['app', 'card', 'desk'])[1 + n % 5 % 3] as entry_method,
       timestamp '2025-02-01' + n * interval '97 minutes' as checked_in_at,
       case when n % 19 > 0 then timestamp '2025-02-01' + (n * 97 + 3 + n * 7 % 110) * interval '1 minute' end as checked_out_at
from generate_series(1, 1200) as n;

create table app.classes as
select n as id,
       1 + n % 8 as club_id,
       (array['Spin', 'Yoga', 'Boxing', 'Pilates', 'Circuit'])[1 + n % 5] as name,
       6 + n % 4 * 2 as capacity,
       timestamp '2025-03-01 07:00' + n * interval '13 hours' as starts_at
from generate_series(1, 90) as n;

create table app.bookings as
select n as id,
       1 + n * n % 83 as class_id,
       1 + n * 17 % 240 as member_id,
       (array['attended', 'attended', 'attended', 'no_show', 'cancelled'])[1 + n % 13 % 5] as status
from generate_series(1, 500) as n;
