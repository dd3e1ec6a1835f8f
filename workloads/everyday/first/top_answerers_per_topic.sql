-- Who are the five best-scoring answerers in each topic?
WITH question_tags AS (
    SELECT question_id, unnest(tags) AS tag FROM questions
), question_topics AS (
    SELECT DISTINCT qt.question_id, t.topic
    FROM question_tags qt
    JOIN tags t ON t.tag = qt.tag
), scores AS (
    SELECT qt.topic, a.member_id, sum(v.direction) AS score
    FROM question_topics qt
    JOIN answers a ON a.question_id = qt.question_id
    JOIN votes v ON v.answer_id = a.answer_id
    GROUP BY qt.topic, a.member_id
), ranked AS (
    SELECT *, row_number() OVER (PARTITION BY topic ORDER BY score DESC, member_id) AS place
    FROM scores
)
SELECT r.topic, r.place, m.display_name, r.score
FROM ranked r
JOIN members m ON m.member_id = r.member_id
WHERE r.place <= 5
ORDER BY r.topic, r.place;
