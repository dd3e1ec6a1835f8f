-- Which clients held the most valuable long positions in dollar stocks at the end of 2025?
WITH positions AS (
    SELECT client_id, instrument_id,
           sum(CASE WHEN side = 'buy' THEN quantity ELSE -quantity END) AS shares
    FROM trades
    WHERE traded_at < TIMESTAMP '2026-01-01 00:00:00'
    GROUP BY client_id, instrument_id
), last_close AS (
    SELECT p.instrument_id, p.close_price
    FROM daily_prices p
    WHERE p.price_date = (
        SELECT max(x.price_date)
        FROM daily_prices x
        WHERE x.instrument_id = p.instrument_id AND x.price_date <= DATE '2025-12-31'
    )
)
SELECT p.client_id, count(*) AS holdings, sum(p.shares * c.close_price) AS market_value
FROM positions p
JOIN last_close c ON c.instrument_id = p.instrument_id
JOIN instruments i ON i.instrument_id = p.instrument_id
WHERE p.shares > 0 AND i.currency = 'USD'
GROUP BY p.client_id
ORDER BY market_value DESC, p.client_id
LIMIT 100;
