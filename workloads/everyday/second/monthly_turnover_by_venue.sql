-- What turnover and fees did each venue bring in each month?
SELECT CAST(date_trunc('month', traded_at) AS DATE) AS month, venue,
       count(*) AS trades, sum(quantity * price) AS turnover, sum(fee) AS fees
FROM trades
GROUP BY 1, 2
ORDER BY 1, 2;
