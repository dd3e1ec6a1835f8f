-- Which trades in 2026 were over 30 times the client's median size?
WITH typical AS (
    SELECT client_id, median(CAST(quantity AS DOUBLE)) AS median_quantity
    FROM trades
    GROUP BY client_id
)
SELECT t.trade_id, t.client_id, i.ticker, t.traded_at, t.quantity, y.median_quantity
FROM trades t
JOIN typical y ON y.client_id = t.client_id
JOIN instruments i ON i.instrument_id = t.instrument_id
WHERE extract(year FROM t.traded_at) = 2026
  AND t.quantity > 30 * y.median_quantity
ORDER BY t.trade_id;
