-- Whose referrals have brought in the most cash?
SELECT r.account_id, r.account_name,
       count(DISTINCT a.account_id) AS referred,
       count(DISTINCT i.account_id) AS referred_and_billed,
       coalesce(sum(p.amount), 0) AS collected
FROM accounts r
JOIN accounts a ON a.referred_by = r.account_id
LEFT JOIN invoices i ON i.account_id = a.account_id
LEFT JOIN payments p ON p.invoice_id = i.invoice_id AND p.status = 'succeeded'
GROUP BY r.account_id, r.account_name
ORDER BY collected DESC, r.account_id
LIMIT 50;
