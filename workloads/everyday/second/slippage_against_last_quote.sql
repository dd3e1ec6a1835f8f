-- How far from the day's last quoted mid did trades execute in 2026, by venue?
WITH matched AS (
    SELECT t.trade_id, t.venue, t.side, CAST(t.price AS DOUBLE) AS price,
           (q.bid + q.ask) / 2 AS mid,
           row_number() OVER (
               PARTITION BY t.trade_id ORDER BY q.quoted_at DESC, q.quote_id DESC
           ) AS rn
    FROM trades t
    JOIN quotes q
      ON q.instrument_id = t.instrument_id
     AND CAST(q.quoted_at AS DATE) = CAST(t.traded_at AS DATE)
     AND q.quoted_at <= t.traded_at
    WHERE t.traded_at >= TIMESTAMP '2026-01-01 00:00:00'
)
SELECT venue, side, count(*) AS trades, avg(10000 * abs(price - mid) / mid) AS avg_slippage_bps
FROM matched
WHERE rn = 1
GROUP BY venue, side
ORDER BY venue, side;
