-- What was June 2026's foreign turnover in dollars each day, at the latest rate then published?
WITH foreign_trades AS (
    SELECT t.trade_id, CAST(t.traded_at AS DATE) AS trade_date, i.currency,
           t.quantity * t.price AS notional
    FROM trades t
    JOIN instruments i ON i.instrument_id = t.instrument_id
    WHERE i.currency <> 'USD'
      AND t.traded_at >= TIMESTAMP '2026-06-01 00:00:00'
      AND t.traded_at < TIMESTAMP '2026-07-01 00:00:00'
), rate_dates AS (
    SELECT t.trade_id, max(r.rate_date) AS rate_date
    FROM foreign_trades t
    JOIN fx_rates r ON r.currency = t.currency AND r.rate_date <= t.trade_date
    GROUP BY t.trade_id
)
SELECT t.trade_date, t.currency, count(*) AS trades,
       sum(CAST(t.notional AS DOUBLE) * r.usd_rate) AS turnover_usd
FROM foreign_trades t
JOIN rate_dates d ON d.trade_id = t.trade_id
JOIN fx_rates r ON r.currency = t.currency AND r.rate_date = d.rate_date
GROUP BY t.trade_date, t.currency
ORDER BY t.trade_date, t.currency;
