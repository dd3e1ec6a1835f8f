-- Which instruments fell for ten or more sessions in a row?
WITH moves AS (
    SELECT instrument_id, price_date,
           CASE WHEN close_price < lag(close_price) OVER (PARTITION BY instrument_id ORDER BY price_date)
                THEN 1 ELSE 0 END AS fell
    FROM daily_prices
), runs AS (
    SELECT *, sum(1 - fell) OVER (PARTITION BY instrument_id ORDER BY price_date) AS run
    FROM moves
)
SELECT i.ticker, min(r.price_date) AS first_day, max(r.price_date) AS last_day, count(*) AS sessions
FROM runs r
JOIN instruments i ON i.instrument_id = r.instrument_id
WHERE r.fell = 1
GROUP BY i.ticker, r.run
HAVING count(*) >= 10
ORDER BY sessions DESC, i.ticker, first_day;
