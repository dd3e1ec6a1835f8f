-- Are questions closed less often when the asker has already written answers?
WITH experience AS (
    SELECT q.question_id, q.closed_at, count(a.answer_id) AS earlier_answers
    FROM questions q
    LEFT JOIN answers a ON a.member_id = q.member_id AND a.answered_at < q.asked_at
    GROUP BY q.question_id, q.closed_at
)
SELECT CASE WHEN earlier_answers = 0 THEN 'a: none'
            WHEN earlier_answers < 10 THEN 'b: 1 to 9'
            WHEN earlier_answers < 100 THEN 'c: 10 to 99'
            ELSE 'd: 100 or more' END AS answers_written,
       count(*) AS questions,
       100.0 * count(closed_at) / count(*) AS pct_closed
FROM experience
GROUP BY 1
ORDER BY 1;
