-- When a subscription ends, does the account switch plan, renew, come back later or leave?
WITH sequenced AS (
    SELECT account_id, plan, ended_on,
           lead(started_on) OVER (PARTITION BY account_id ORDER BY started_on) AS next_start,
           lead(plan) OVER (PARTITION BY account_id ORDER BY started_on) AS next_plan
    FROM subscriptions
)
SELECT CAST(date_trunc('quarter', ended_on) AS DATE) AS quarter, plan,
       count(*) AS ended,
       count(*) FILTER (WHERE next_start = ended_on AND next_plan <> plan) AS switched,
       count(*) FILTER (WHERE next_start = ended_on AND next_plan = plan) AS renewed,
       count(*) FILTER (WHERE next_start > ended_on) AS came_back,
       count(*) FILTER (WHERE next_start IS NULL) AS left_for_good,
       avg(next_start - ended_on) FILTER (WHERE next_start > ended_on) AS avg_days_away
FROM sequenced
WHERE ended_on IS NOT NULL
GROUP BY 1, 2
ORDER BY 1, 2;
