-- tsql: alias first, top and hints
select top (5) with ties net = o.[Amount] - discount, [the status] = status from dbo.orders o with (nolock) order by id
=> net: amount discount; the status: status

-- tsql: apply of values and a subquery
select v.goal, x.twice from targets outer apply (values (q1), (q2)) v (goal) cross apply (select v.goal * 2 as twice) x
=> goal: q1 q2; twice: q1 q2

-- tsql: string split and openjson
select s.value as part, j.a, k.[key] as k from events cross apply string_split(kind, ',') s cross apply openjson(payload) with (a int '$.a') j outer apply openjson(payload, '$.b') k
=> part: kind; a: payload; k: payload

-- tsql: pivot
select customer_id, [paid], p.[open] from (select customer_id, status, amount from orders) s pivot (sum(amount) for status in ([paid], [open])) p
=> customer_id; paid: amount ?status; open: amount ?status

-- tsql: unpivot
select u.region, u.period, u.goal from targets unpivot (goal for period in (q1, q2)) as u
=> region; period:; goal: q1 q2

-- tsql: for xml path
select stuff((select ',' + method from payments p where p.order_id = o.id for xml path('')), 1, 1, '') as ms from orders o
=> ms: method

-- tsql: convert and units
select convert(varchar(10), created_at, 120) as a, datepart(wk, created_at) as b, iif(amount > 0, discount, 0) as c, datename(weekday, created_at) as d, datetrunc(month, created_at) as e, datediff_big(ms, created_at, getdate()) as f from orders option (maxrecursion 0)
=> a: created_at; b: created_at; c: discount ?amount; d: created_at; e: created_at; f: created_at

-- tsql: checksum of a star
select checksum(*) as h from refunds
=> h: refunds.order_id refunded reason
