-- Which answers have collected the most downvotes?
SELECT answer_id, count(*) AS downvotes, max(voted_at) AS last_downvote_at
FROM votes
WHERE direction = -1
GROUP BY answer_id
ORDER BY downvotes DESC, answer_id
LIMIT 100;
