-- On which questions does another answer beat the accepted one by 25 points or more?
WITH scores AS (
    SELECT a.answer_id, a.question_id, a.is_accepted, coalesce(sum(v.direction), 0) AS score
    FROM answers a
    LEFT JOIN votes v ON v.answer_id = a.answer_id
    GROUP BY a.answer_id, a.question_id, a.is_accepted
)
SELECT q.question_id, q.title, s.score AS accepted_score
FROM scores s
JOIN questions q ON q.question_id = s.question_id
WHERE s.is_accepted
  AND s.score + 25 <= (SELECT max(o.score) FROM scores o WHERE o.question_id = s.question_id)
ORDER BY q.question_id;
