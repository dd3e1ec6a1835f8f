-- Which words turn up most in titles, and how often are those questions closed?
WITH words AS (
    SELECT question_id, closed_at,
           unnest(string_to_array(lower(replace(title, '?', '')), ' ')) AS word
    FROM questions
)
SELECT word,
       count(DISTINCT question_id) AS questions,
       count(DISTINCT CASE WHEN closed_at IS NOT NULL THEN question_id END) AS closed_questions
FROM words
WHERE length(word) > 3
  AND word NOT IN ('this', 'that', 'with', 'does', 'what')
GROUP BY word
ORDER BY questions DESC, word
LIMIT 30;
