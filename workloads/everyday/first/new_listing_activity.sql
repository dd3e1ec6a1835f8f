-- Which of this year's new listings drew the most clients, and how have their prices ranged?
SELECT i.ticker, i.company, i.listed_on,
       count(DISTINCT t.client_id) AS clients,
       count(DISTINCT t.trade_id) AS trades,
       min(p.low_price) AS lowest_price,
       max(p.high_price) AS highest_price
FROM instruments i
LEFT JOIN trades t ON t.instrument_id = i.instrument_id
LEFT JOIN daily_prices p ON p.instrument_id = i.instrument_id
WHERE i.listed_on >= DATE '2026-01-01'
GROUP BY i.ticker, i.company, i.listed_on
ORDER BY clients DESC, i.ticker
LIMIT 25;
