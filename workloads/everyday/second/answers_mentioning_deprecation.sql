-- Which accepted answers mention both a deprecation and a workaround, and so may need a review?
SELECT answer_id, question_id, answered_at, body
FROM answers
WHERE is_accepted
  AND body ILIKE '%deprecated%'
  AND body ILIKE '%workaround%'
ORDER BY answer_id;
