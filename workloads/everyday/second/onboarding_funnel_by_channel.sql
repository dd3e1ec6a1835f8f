-- How many sign-ups create a project, then invite someone, then check out, by channel?
WITH created AS (
    SELECT account_id, min(occurred_at) AS created_at
    FROM app_events
    WHERE event_type = 'create_project'
    GROUP BY account_id
), invited AS (
    SELECT e.account_id, min(e.occurred_at) AS invited_at
    FROM app_events e
    JOIN created c ON c.account_id = e.account_id AND e.occurred_at > c.created_at
    WHERE e.event_type = 'invite'
    GROUP BY e.account_id
), checked_out AS (
    SELECT DISTINCT e.account_id
    FROM app_events e
    JOIN invited i ON i.account_id = e.account_id AND e.occurred_at > i.invited_at
    WHERE e.event_type = 'checkout'
)
SELECT coalesce(a.channel, 'unknown') AS channel,
       count(*) AS signed_up,
       count(c.account_id) AS created_project,
       count(i.account_id) AS invited,
       count(k.account_id) AS checked_out
FROM accounts a
LEFT JOIN created c ON c.account_id = a.account_id
LEFT JOIN invited i ON i.account_id = a.account_id
LEFT JOIN checked_out k ON k.account_id = a.account_id
GROUP BY 1
ORDER BY 1;
