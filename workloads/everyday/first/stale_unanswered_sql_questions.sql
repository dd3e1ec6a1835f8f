-- Which open SQL questions are over 30 days old and have neither an answer nor a comment?
SELECT q.question_id, q.title, q.asked_at, q.view_count, m.display_name
FROM questions q
JOIN members m ON m.member_id = q.member_id
WHERE (array_has(q.tags, 'sql') OR array_has(q.tags, 'postgres'))
  AND q.closed_at IS NULL
  AND q.asked_at < current_date - INTERVAL '30 days'
  AND NOT EXISTS (SELECT 1 FROM answers a WHERE a.question_id = q.question_id)
  AND NOT EXISTS (SELECT 1 FROM comments c WHERE c.question_id = q.question_id)
ORDER BY q.view_count DESC, q.question_id
LIMIT 200;
