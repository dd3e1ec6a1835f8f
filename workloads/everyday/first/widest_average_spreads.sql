-- Which regularly quoted instruments have the widest bid-ask spreads?
SELECT instrument_id, count(*) AS quotes,
       avg(10000 * (ask - bid) / ((ask + bid) / 2)) AS avg_spread_bps
FROM quotes
GROUP BY instrument_id
HAVING count(*) >= 500
ORDER BY avg_spread_bps DESC, instrument_id
LIMIT 50;
