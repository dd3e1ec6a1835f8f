-- How much do we give away against the list price in force when each invoice was issued?
SELECT extract(year FROM i.issued_on) AS year, coalesce(a.channel, 'unknown') AS channel,
       count(*) AS invoices,
       sum(s.seats * p.seat_price) AS list_amount,
       sum(s.seats * p.seat_price - i.amount) AS discount
FROM invoices i
JOIN subscriptions s ON s.subscription_id = i.subscription_id
JOIN accounts a ON a.account_id = i.account_id
JOIN plan_prices p
  ON p.plan = s.plan
 AND i.issued_on >= p.valid_from
 AND (i.issued_on < p.valid_to OR p.valid_to IS NULL)
GROUP BY 1, 2
ORDER BY 1, 2;
