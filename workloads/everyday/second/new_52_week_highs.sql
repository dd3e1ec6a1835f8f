-- Which instruments closed at a 52-week high in June 2026?
WITH highs AS (
    SELECT instrument_id, price_date, close_price,
           max(close_price) OVER (
               PARTITION BY instrument_id ORDER BY price_date
               ROWS BETWEEN 252 PRECEDING AND 1 PRECEDING
           ) AS previous_high
    FROM daily_prices
)
SELECT h.price_date, i.ticker, h.close_price, h.previous_high
FROM highs h
JOIN instruments i ON i.instrument_id = h.instrument_id
WHERE h.close_price > h.previous_high
  AND h.price_date BETWEEN DATE '2026-06-01' AND DATE '2026-06-30'
ORDER BY h.price_date, i.ticker;
