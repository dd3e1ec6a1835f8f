-- Which page had customers last seen in the week before they opened an urgent ticket?
WITH last_seen AS (
    SELECT DISTINCT ON (t.ticket_id) t.ticket_id, e.page, e.device['os'] AS os
    FROM tickets t
    JOIN app_events e
      ON e.account_id = t.account_id
     AND e.occurred_at <= t.opened_at
     AND e.occurred_at > t.opened_at - INTERVAL '7 days'
    WHERE t.priority = 'urgent'
    ORDER BY t.ticket_id, e.occurred_at DESC, e.event_id DESC
)
SELECT page, os, count(*) AS tickets
FROM last_seen
GROUP BY page, os
ORDER BY tickets DESC, page, os;
