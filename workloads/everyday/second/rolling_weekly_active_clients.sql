-- For each day of the second quarter of 2026, how many clients traded in the seven days to it?
SELECT c.calendar_date, c.day_name,
       count(DISTINCT t.client_id) AS active_clients,
       count(t.trade_id) AS trades
FROM calendar c
JOIN trades t
  ON CAST(t.traded_at AS DATE) BETWEEN c.calendar_date - INTERVAL '6 days' AND c.calendar_date
WHERE c.calendar_date BETWEEN DATE '2026-04-01' AND DATE '2026-06-30'
GROUP BY c.calendar_date, c.day_name
ORDER BY c.calendar_date;
