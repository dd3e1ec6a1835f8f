-- What did each member with a reputation of 1,000 or more answer most recently?
WITH ranked AS (
    SELECT a.*,
           row_number() OVER (PARTITION BY member_id ORDER BY answered_at DESC, answer_id DESC) AS rn
    FROM answers a
)
SELECT m.member_id, m.display_name, r.answered_at, q.title
FROM members m
JOIN ranked r ON r.member_id = m.member_id AND r.rn = 1
JOIN questions q ON q.question_id = r.question_id
WHERE m.reputation >= 1000
ORDER BY m.member_id;
