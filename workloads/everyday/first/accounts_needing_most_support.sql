-- Which accounts raise the most tickets, and how long have we been billing them?
SELECT a.account_id, a.account_name,
       count(DISTINCT t.ticket_id) AS tickets,
       max(t.opened_at) AS last_ticket_at,
       count(DISTINCT i.invoice_id) AS invoices,
       min(i.issued_on) AS first_invoice_on,
       max(s.seats) AS most_seats
FROM accounts a
LEFT JOIN tickets t ON t.account_id = a.account_id
LEFT JOIN invoices i ON i.account_id = a.account_id
LEFT JOIN subscriptions s ON s.account_id = a.account_id
GROUP BY a.account_id, a.account_name
ORDER BY tickets DESC, a.account_id
LIMIT 50;
