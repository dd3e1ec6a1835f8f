-- Who are our top 50 contributors, with their questions, answers and gold badges?
SELECT m.member_id, m.display_name, m.reputation,
       count(DISTINCT q.question_id) AS questions,
       count(DISTINCT a.answer_id) AS answers,
       count(DISTINCT b.badge_id) AS gold_badges
FROM members m
LEFT JOIN questions q ON q.member_id = m.member_id
LEFT JOIN answers a ON a.member_id = m.member_id
LEFT JOIN badges b ON b.member_id = m.member_id AND b.tier = 'gold'
GROUP BY m.member_id, m.display_name, m.reputation
ORDER BY answers DESC, questions DESC, m.member_id
LIMIT 50;
