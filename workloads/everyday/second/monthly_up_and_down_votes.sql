-- How many up and down votes are cast each month?
SELECT CAST(date_trunc('month', voted_at) AS DATE) AS month,
       count(*) FILTER (WHERE direction = 1) AS upvotes,
       count(*) FILTER (WHERE direction = -1) AS downvotes,
       count(DISTINCT member_id) AS voters
FROM votes
GROUP BY 1
ORDER BY 1;
