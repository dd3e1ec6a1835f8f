-- Which clients most often sell a stock within an hour of buying it?
SELECT b.client_id,
       count(DISTINCT b.trade_id) AS buys_reversed,
       count(DISTINCT b.instrument_id) AS instruments
FROM trades b
JOIN trades s
  ON s.client_id = b.client_id
 AND s.instrument_id = b.instrument_id
 AND s.traded_at > b.traded_at
 AND s.traded_at <= b.traded_at + INTERVAL '1 hour'
WHERE b.side = 'buy' AND s.side = 'sell'
GROUP BY b.client_id
ORDER BY buys_reversed DESC, b.client_id
LIMIT 50;
