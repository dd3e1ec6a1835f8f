-- Whose running net purchases or sales of one stock have gone over 2,000 shares in 2026?
WITH positions AS (
    SELECT client_id, instrument_id, traded_at,
           sum(CASE WHEN side = 'buy' THEN quantity ELSE -quantity END) OVER (
               PARTITION BY client_id, instrument_id ORDER BY traded_at, trade_id
           ) AS shares
    FROM trades
    WHERE traded_at >= TIMESTAMP '2026-01-01 00:00:00'
)
SELECT p.client_id, i.ticker, min(p.traded_at) AS first_breach_at, max(abs(p.shares)) AS peak_shares
FROM positions p
JOIN instruments i ON i.instrument_id = p.instrument_id
WHERE abs(p.shares) > 2000
GROUP BY p.client_id, i.ticker
ORDER BY peak_shares DESC, p.client_id, i.ticker;
