-- How many support tickets were open at the end of each day in the first half of 2026?
SELECT c.calendar_date,
       count(t.ticket_id) AS open_tickets,
       count(CASE WHEN t.priority IN ('high', 'urgent') THEN 1 END) AS high_or_urgent
FROM calendar c
LEFT JOIN tickets t
  ON CAST(t.opened_at AS DATE) <= c.calendar_date
 AND (t.resolved_at IS NULL OR CAST(t.resolved_at AS DATE) > c.calendar_date)
WHERE c.calendar_date BETWEEN DATE '2026-01-01' AND DATE '2026-06-30'
GROUP BY c.calendar_date
ORDER BY c.calendar_date;
