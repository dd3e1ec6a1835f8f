-- On which trading days is a listed instrument's price missing?
SELECT i.ticker, i.exchange, c.calendar_date
FROM instruments i
CROSS JOIN calendar c
LEFT JOIN daily_prices p ON p.instrument_id = i.instrument_id AND p.price_date = c.calendar_date
WHERE c.is_trading_day
  AND c.calendar_date >= i.listed_on
  AND c.calendar_date <= (SELECT max(price_date) FROM daily_prices)
  AND p.instrument_id IS NULL
ORDER BY i.ticker, c.calendar_date;
