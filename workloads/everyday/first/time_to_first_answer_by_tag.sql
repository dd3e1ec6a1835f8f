-- How long does a question wait for its first answer, by tag?
WITH waits AS (
    SELECT q.question_id,
           (extract(epoch FROM min(a.answered_at)) - extract(epoch FROM q.asked_at)) / 60 AS minutes
    FROM questions q
    JOIN answers a ON a.question_id = q.question_id
    GROUP BY q.question_id, q.asked_at
), question_tags AS (
    SELECT question_id, unnest(tags) AS tag FROM questions
)
SELECT qt.tag,
       count(*) AS answered_questions,
       median(w.minutes) AS median_minutes,
       percentile_cont(0.9) WITHIN GROUP (ORDER BY w.minutes) AS p90_minutes
FROM question_tags qt
JOIN waits w ON w.question_id = qt.question_id
GROUP BY qt.tag
ORDER BY answered_questions DESC, qt.tag;
