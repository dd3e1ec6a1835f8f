-- How wide is the range of daily returns in each sector?
WITH returns AS (
    SELECT instrument_id,
           CAST(close_price AS DOUBLE)
               / CAST(lag(close_price) OVER (PARTITION BY instrument_id ORDER BY price_date) AS DOUBLE)
               - 1 AS daily_return
    FROM daily_prices
)
SELECT s.sector,
       percentile_cont(0.05) WITHIN GROUP (ORDER BY r.daily_return) AS p05,
       median(r.daily_return) AS p50,
       percentile_cont(0.95) WITHIN GROUP (ORDER BY r.daily_return) AS p95,
       stddev(r.daily_return) * sqrt(252) AS annual_volatility
FROM returns r
JOIN instrument_ratings s ON s.instrument_id = r.instrument_id AND s.valid_to IS NULL
GROUP BY s.sector
ORDER BY s.sector;
