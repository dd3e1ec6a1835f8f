-- What are the three most traded tickers of each client who has paid over 5,000 in fees?
WITH counts AS (
    SELECT t.client_id, i.ticker, count(*) AS trades,
           row_number() OVER (PARTITION BY t.client_id ORDER BY count(*) DESC, i.ticker) AS place
    FROM trades t
    JOIN instruments i ON i.instrument_id = t.instrument_id
    GROUP BY t.client_id, i.ticker
)
SELECT client_id, string_agg(ticker, ', ' ORDER BY place) AS favourites, sum(trades) AS trades
FROM counts
WHERE place <= 3
  AND client_id IN (SELECT client_id FROM trades GROUP BY client_id HAVING sum(fee) > 5000)
GROUP BY client_id
ORDER BY client_id;
