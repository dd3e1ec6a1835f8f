-- How does the average close in the 30 days after a rating change compare with the 30 before?
WITH history AS (
    SELECT instrument_id, rating, valid_from,
           lag(rating) OVER (PARTITION BY instrument_id ORDER BY valid_from) AS old_rating
    FROM instrument_ratings
), moves AS (
    SELECT h.instrument_id, h.valid_from, h.old_rating, h.rating,
           avg(CASE WHEN p.price_date < h.valid_from THEN CAST(p.close_price AS DOUBLE) END) AS avg_before,
           avg(CASE WHEN p.price_date >= h.valid_from THEN CAST(p.close_price AS DOUBLE) END) AS avg_after
    FROM history h
    JOIN daily_prices p
      ON p.instrument_id = h.instrument_id
     AND p.price_date BETWEEN h.valid_from - INTERVAL '30 days' AND h.valid_from + INTERVAL '29 days'
    WHERE h.old_rating <> h.rating
    GROUP BY h.instrument_id, h.valid_from, h.old_rating, h.rating
)
SELECT old_rating, rating AS new_rating, count(*) AS changes,
       avg(avg_after / avg_before - 1) AS avg_move
FROM moves
GROUP BY old_rating, rating
ORDER BY old_rating, new_rating;
