-- clickhouse: array join of two arrays
select t, s, n from events left array join tags as t, scores as s, arrayEnumerate(tags) as n
=> t: tags; s: scores; n: tags

-- clickhouse: array join in place
select e.tags as t, items.sku as s from events e array join tags, items
=> t: tags; s: items

-- clickhouse: apply
select columns('^q') apply (sum) from targets
=> sum(q1): q1; sum(q2): q2

-- clickhouse: except then two applies
select * except (order_id, reason) apply (toString) apply (length) from refunds
=> length(tostring(refunded)): refunded

-- clickhouse: except by a pattern
select * except ('^[qc]') from targets
=> region

-- clickhouse: replace and an unbracketed except
select * except order_id replace (refunded + order_id as refunded) from refunds
=> refunded: refunded refunds.order_id; reason

-- clickhouse: with expressions
with amount - discount as net, (select max(paid) from payments) as top select net / top as share from orders
=> share: amount discount paid

-- clickhouse: aliases before their definition
select b + 1 as a, amount * 2 as b, (discount + 1 as d) * d as e from orders
=> a: amount; b: amount; e: discount

-- clickhouse: combinators and parameters
select sumIf(amount, status = 'a') as a, quantile(0.5)(discount) as b, argMax(status, created_at) as c, uniqExactIf(id, amount > 0) as d from orders final group by customer_id with totals
=> a: amount ?status; b: discount; c: status ?created_at; d: orders.id ?amount

-- clickhouse: tuples
with t as (select (name, email) as p from customers) select p.1 as a, tupleElement(p, 2) as b from t
=> a: name; b: email

-- clickhouse: lambdas and arrayJoin
select arrayMap((x, y) -> x + length(y), scores, tags) as a, arrayJoin(tags) as t, attrs['k'] as v from events limit 1 by kind settings max_threads = 1
=> a: scores tags; t: tags; v: attrs

-- clickhouse: any join, prewhere and in a table
with r as (select order_id from refunds) select amount, paid from orders o any left join payments p on p.order_id = o.id prewhere amount > 0 where id in r
=> amount; paid

-- clickhouse: numbers
select number as n, toDate('2020-01-01') + number as d from numbers(10)
=> n:; d:
