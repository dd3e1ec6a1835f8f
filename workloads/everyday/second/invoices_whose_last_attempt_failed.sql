-- How much is stuck on overdue invoices whose latest payment attempt failed, by reason?
WITH last_attempt AS (
    SELECT invoice_id, status, failure_reason, method
    FROM payments
    QUALIFY row_number() OVER (PARTITION BY invoice_id ORDER BY attempted_at DESC, payment_id DESC) = 1
)
SELECT l.failure_reason, l.method, count(*) AS invoices, sum(i.amount) AS outstanding
FROM invoices i
JOIN last_attempt l ON l.invoice_id = i.invoice_id
WHERE l.status = 'failed'
  AND i.due_on < current_date
GROUP BY l.failure_reason, l.method
ORDER BY outstanding DESC, l.failure_reason, l.method;
