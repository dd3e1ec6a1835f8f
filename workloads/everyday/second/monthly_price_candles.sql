-- What are the monthly open, high, low, close and volume of each NASDAQ stock?
WITH months AS (
    SELECT p.instrument_id, c.month_start,
           min(p.price_date) AS first_day, max(p.price_date) AS last_day,
           max(p.high_price) AS high_price, min(p.low_price) AS low_price, sum(p.volume) AS volume
    FROM daily_prices p
    JOIN calendar c ON c.calendar_date = p.price_date
    GROUP BY p.instrument_id, c.month_start
)
SELECT i.ticker, m.month_start, f.open_price, m.high_price, m.low_price, l.close_price, m.volume
FROM months m
JOIN instruments i ON i.instrument_id = m.instrument_id
JOIN daily_prices f ON f.instrument_id = m.instrument_id AND f.price_date = m.first_day
JOIN daily_prices l ON l.instrument_id = m.instrument_id AND l.price_date = m.last_day
WHERE i.exchange = 'NASDAQ'
ORDER BY i.ticker, m.month_start;
