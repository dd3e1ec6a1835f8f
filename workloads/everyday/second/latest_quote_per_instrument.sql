-- What is the latest quote for each instrument on the LSE?
SELECT i.ticker, i.company, q.quoted_at, q.bid, q.ask
FROM (
    SELECT *,
           row_number() OVER (PARTITION BY instrument_id ORDER BY quoted_at DESC, quote_id DESC) AS rn
    FROM quotes
) q
JOIN instruments i ON i.instrument_id = q.instrument_id
WHERE q.rn = 1
  AND i.exchange = 'LSE'
ORDER BY i.ticker;
