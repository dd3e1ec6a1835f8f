-- Which pairs of tags appear together most often?
WITH question_tags AS (
    SELECT question_id, unnest(tags) AS tag FROM questions
)
SELECT a.tag AS first_tag, b.tag AS second_tag, count(*) AS questions
FROM question_tags a
JOIN question_tags b ON b.question_id = a.question_id AND a.tag < b.tag
GROUP BY a.tag, b.tag
ORDER BY questions DESC, first_tag, second_tag
LIMIT 50;
