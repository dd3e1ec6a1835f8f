-- What was the recurring revenue at list price on the first of each month, by plan?
SELECT c.calendar_date AS month, s.plan,
       count(DISTINCT s.account_id) AS accounts,
       sum(s.seats * p.seat_price) AS mrr
FROM calendar c
JOIN subscriptions s
  ON s.started_on <= c.calendar_date
 AND (s.ended_on IS NULL OR s.ended_on > c.calendar_date)
JOIN plan_prices p
  ON p.plan = s.plan
 AND p.valid_from <= c.calendar_date
 AND (p.valid_to IS NULL OR p.valid_to > c.calendar_date)
WHERE c.calendar_date = c.month_start
  AND c.calendar_date <= DATE '2026-06-30'
GROUP BY c.calendar_date, s.plan
ORDER BY month, s.plan;
