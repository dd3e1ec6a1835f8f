-- Of the members who joined each month, how many still post in each later month?
WITH posts AS (
    SELECT member_id, asked_at AS posted_at FROM questions
    UNION ALL
    SELECT member_id, answered_at FROM answers
    UNION ALL
    SELECT member_id, commented_at FROM comments
)
SELECT CAST(date_trunc('month', m.joined_at) AS DATE) AS cohort,
       (extract(year FROM p.posted_at) - extract(year FROM m.joined_at)) * 12
           + extract(month FROM p.posted_at) - extract(month FROM m.joined_at) AS months_later,
       count(DISTINCT m.member_id) AS active_members
FROM members m
JOIN posts p ON p.member_id = m.member_id
GROUP BY 1, 2
ORDER BY 1, 2;
