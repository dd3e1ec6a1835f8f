-- How many of 2025's new members went on to ask, to answer and to have an answer accepted?
SELECT coalesce(m.country, 'unknown') AS country,
       count(DISTINCT m.member_id) AS joined,
       count(DISTINCT q.member_id) AS asked,
       count(DISTINCT a.member_id) AS then_answered,
       count(DISTINCT CASE WHEN a.is_accepted THEN a.member_id END) AS then_accepted
FROM members m
LEFT JOIN questions q ON q.member_id = m.member_id
LEFT JOIN answers a ON a.member_id = q.member_id AND a.answered_at > q.asked_at
WHERE extract(year FROM m.joined_at) = 2025
GROUP BY 1
ORDER BY 2 DESC, 1;
