-- What reaches the sources between production's last run and the run that deploys a pull request.
insert into app.payments
select n, 1 + n * 13 % 300, 1999 + n * 37 % 4000,
       case when n % 11 = 0 then 'failed' when n % 17 = 0 then 'refunded' else 'paid' end,
       (array['card', 'debit', 'cash'])[1 + n % 7 % 3],
       timestamp '2025-01-01' + n * interval '3 hours'
from generate_series(901, 1000) as n;

update app.payments set status = 'refunded' where id in (880, 894, 898);

insert into app.visits
select n, 1 + n * 31 % 229, 1 + n % 11 % 8, (array['app', 'card', 'desk'])[1 + n % 5 % 3],
       timestamp '2025-02-01' + n * interval '97 minutes',
       case when n % 19 > 0 then timestamp '2025-02-01' + (n * 97 + 3 + n * 7 % 110) * interval '1 minute' end
from generate_series(1201, 1350) as n;

update app.members set status = 'left', updated_at = timestamp '2025-05-01' where id % 20 = 5;
