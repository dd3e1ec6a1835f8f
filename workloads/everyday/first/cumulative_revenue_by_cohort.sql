-- How does the cash collected per sign-up build up for each quarterly cohort?
WITH cohorts AS (
    SELECT account_id, CAST(date_trunc('quarter', signed_up_at) AS DATE) AS cohort FROM accounts
), sizes AS (
    SELECT cohort, count(*) AS accounts FROM cohorts GROUP BY cohort
), revenue AS (
    SELECT c.cohort, CAST(date_trunc('month', p.attempted_at) AS DATE) AS month,
           sum(p.amount) AS collected
    FROM cohorts c
    JOIN invoices i ON i.account_id = c.account_id
    JOIN payments p ON p.invoice_id = i.invoice_id
    WHERE p.status = 'succeeded'
    GROUP BY 1, 2
)
SELECT r.cohort, r.month, r.collected,
       CAST(sum(r.collected) OVER (PARTITION BY r.cohort ORDER BY r.month) AS DOUBLE)
           / s.accounts AS cumulative_per_account
FROM revenue r
JOIN sizes s ON s.cohort = r.cohort
ORDER BY r.cohort, r.month;
