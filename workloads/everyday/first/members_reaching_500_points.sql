-- When did each member's answers first reach a net score of 500?
WITH running AS (
    SELECT a.member_id, v.voted_at,
           sum(v.direction) OVER (PARTITION BY a.member_id ORDER BY v.voted_at, v.vote_id) AS score
    FROM votes v
    JOIN answers a ON a.answer_id = v.answer_id
)
SELECT m.member_id, m.display_name, m.joined_at, min(r.voted_at) AS reached_at
FROM running r
JOIN members m ON m.member_id = r.member_id
WHERE r.score >= 500
GROUP BY m.member_id, m.display_name, m.joined_at
ORDER BY reached_at, m.member_id;
