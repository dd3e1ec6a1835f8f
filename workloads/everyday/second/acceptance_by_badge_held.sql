-- Does the acceptance rate depend on the last badge the author had earned when they answered?
WITH with_badge AS (
    SELECT a.answer_id, a.is_accepted, b.tier,
           row_number() OVER (
               PARTITION BY a.answer_id ORDER BY b.awarded_at DESC, b.badge_id DESC
           ) AS rn
    FROM answers a
    LEFT JOIN badges b ON b.member_id = a.member_id AND b.awarded_at <= a.answered_at
    WHERE a.answered_at >= TIMESTAMP '2025-07-01 00:00:00'
)
SELECT coalesce(tier, 'none') AS last_badge_tier,
       count(*) AS answers,
       avg(CASE WHEN is_accepted THEN 1.0 ELSE 0.0 END) AS acceptance_rate
FROM with_badge
WHERE rn = 1
GROUP BY 1
ORDER BY 1;
