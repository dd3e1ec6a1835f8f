-- What share of the answers does each reputation decile write?
WITH deciles AS (
    SELECT member_id, reputation, ntile(10) OVER (ORDER BY reputation DESC, member_id) AS decile
    FROM members
)
SELECT d.decile,
       min(d.reputation) AS min_reputation,
       count(DISTINCT d.member_id) AS members,
       count(a.answer_id) AS answers,
       100.0 * count(a.answer_id) / (SELECT count(*) FROM answers) AS pct_of_answers
FROM deciles d
LEFT JOIN answers a ON a.member_id = d.member_id
GROUP BY d.decile
ORDER BY d.decile;
