-- What share of payment attempts fails, by quarter and method?
SELECT CAST(date_trunc('quarter', attempted_at) AS DATE) AS quarter, method,
       count(*) AS attempts,
       100.0 * count(*) FILTER (WHERE status = 'failed') / count(*) AS pct_failed,
       sum(amount) FILTER (WHERE status = 'succeeded') AS collected
FROM payments
GROUP BY 1, 2
ORDER BY 1, 2;
