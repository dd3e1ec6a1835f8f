-- Which business and enterprise customers have not used the product since March 2026?
SELECT a.account_id, a.account_name, s.plan, s.seats,
       (SELECT max(e.occurred_at) FROM app_events e WHERE e.account_id = a.account_id) AS last_seen_at
FROM accounts a
JOIN subscriptions s ON s.account_id = a.account_id AND s.ended_on IS NULL
WHERE s.plan IN ('business', 'enterprise')
  AND a.account_id NOT IN (
      SELECT account_id FROM app_events WHERE occurred_at >= TIMESTAMP '2026-04-01 00:00:00'
  )
ORDER BY s.seats DESC, a.account_id;
