-- Do clients buy what we rate a buy at the time of the trade?
SELECT r.sector, r.rating,
       count(*) AS trades,
       sum(CASE WHEN t.side = 'buy' THEN t.quantity ELSE -t.quantity END) AS net_shares,
       count(DISTINCT t.client_id) AS clients
FROM trades t
JOIN instrument_ratings r
  ON r.instrument_id = t.instrument_id
 AND CAST(t.traded_at AS DATE) >= r.valid_from
 AND (r.valid_to IS NULL OR CAST(t.traded_at AS DATE) < r.valid_to)
GROUP BY r.sector, r.rating
ORDER BY r.sector, r.rating;
