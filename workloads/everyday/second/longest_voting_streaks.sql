-- Who has the longest run of consecutive days with a vote?
WITH days AS (
    SELECT DISTINCT member_id, CAST(voted_at AS DATE) AS vote_date FROM votes
), islands AS (
    SELECT member_id, vote_date,
           (vote_date - DATE '2024-01-01')
               - CAST(row_number() OVER (PARTITION BY member_id ORDER BY vote_date) AS BIGINT) AS island
    FROM days
)
SELECT m.member_id, m.display_name,
       min(i.vote_date) AS first_day, max(i.vote_date) AS last_day, count(*) AS days
FROM islands i
JOIN members m ON m.member_id = i.member_id
GROUP BY m.member_id, m.display_name, i.island
ORDER BY days DESC, m.member_id, first_day
LIMIT 25;
