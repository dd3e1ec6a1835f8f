-- How much discussion did the 100 most viewed questions of 2025 get?
SELECT q.question_id, q.title, q.view_count,
       count(DISTINCT a.answer_id) AS answers,
       count(DISTINCT c.comment_id) AS comments,
       count(DISTINCT v.vote_id) AS votes
FROM questions q
LEFT JOIN answers a ON a.question_id = q.question_id
LEFT JOIN comments c ON c.question_id = q.question_id
LEFT JOIN votes v ON v.answer_id = a.answer_id
WHERE q.asked_at >= TIMESTAMP '2025-01-01 00:00:00'
  AND q.asked_at < TIMESTAMP '2026-01-01 00:00:00'
GROUP BY q.question_id, q.title, q.view_count
ORDER BY q.view_count DESC, q.question_id
LIMIT 100;
