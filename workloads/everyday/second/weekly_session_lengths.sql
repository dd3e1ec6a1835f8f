-- How many sessions are there each week of 2026 and how long are they, given a 30-minute time-out?
WITH flagged AS (
    SELECT account_id, event_id, occurred_at,
           CASE WHEN occurred_at <= lag(occurred_at) OVER (
                    PARTITION BY account_id ORDER BY occurred_at, event_id
                ) + INTERVAL '30 minutes'
                THEN 0 ELSE 1 END AS starts_session
    FROM app_events
    WHERE occurred_at >= TIMESTAMP '2026-01-01 00:00:00'
), numbered AS (
    SELECT *,
           sum(starts_session) OVER (PARTITION BY account_id ORDER BY occurred_at, event_id) AS session_no
    FROM flagged
), sessions AS (
    SELECT account_id, session_no, min(occurred_at) AS started_at, max(occurred_at) AS ended_at,
           count(*) AS events
    FROM numbered
    GROUP BY account_id, session_no
)
SELECT CAST(date_trunc('week', started_at) AS DATE) AS week,
       count(*) AS sessions,
       avg(events) AS avg_events,
       avg(extract(epoch FROM ended_at) - extract(epoch FROM started_at)) / 60 AS avg_minutes
FROM sessions
GROUP BY 1
ORDER BY 1;
