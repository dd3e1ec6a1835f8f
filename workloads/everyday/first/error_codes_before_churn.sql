-- Which error codes in ticket subjects are most often followed by a subscription ending in 30 days?
SELECT split_part(split_part(t.subject, '(', 2), ')', 1) AS error_code,
       count(DISTINCT t.ticket_id) AS tickets,
       count(DISTINCT t.account_id) AS accounts,
       count(DISTINCT s.subscription_id) AS subscriptions_ended
FROM tickets t
LEFT JOIN subscriptions s
  ON s.account_id = t.account_id
 AND s.ended_on BETWEEN CAST(t.opened_at AS DATE) AND CAST(t.opened_at AS DATE) + INTERVAL '30 days'
WHERE t.subject LIKE '%(ERR-%'
GROUP BY 1
ORDER BY subscriptions_ended DESC, error_code;
