SELECT week_start
     , net_cash
     , SUM(net_cash) OVER to_date AS cash_to_date
     , AVG(net_cash) OVER (by_week ROWS BETWEEN 3 PRECEDING AND CURRENT ROW) AS four_week_mean
FROM (
    SELECT CAST(DATE_TRUNC('week', moved_on) AS DATE) AS week_start, SUM(amount) AS net_cash
    FROM {{ ref('money_movements') }}
    GROUP BY week_start
) AS weeks
WINDOW by_week AS (ORDER BY week_start), to_date AS (ORDER BY week_start ROWS UNBOUNDED PRECEDING)
