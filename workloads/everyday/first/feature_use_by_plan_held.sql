-- Which features do accounts use, by the plan they were on at the time?
SELECT coalesce(s.plan, 'free') AS plan, e.event_type,
       count(*) AS events, count(DISTINCT e.account_id) AS accounts
FROM app_events e
LEFT JOIN subscriptions s
  ON s.account_id = e.account_id
 AND CAST(e.occurred_at AS DATE) >= s.started_on
 AND CAST(e.occurred_at AS DATE) < coalesce(s.ended_on, DATE '9999-12-31')
WHERE e.event_type <> 'login'
GROUP BY 1, 2
ORDER BY 1, 2;
