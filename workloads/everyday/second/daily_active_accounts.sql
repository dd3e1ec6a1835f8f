-- How many accounts use the product each day?
SELECT CAST(occurred_at AS DATE) AS event_date,
       count(DISTINCT account_id) AS active_accounts,
       count(*) AS events
FROM app_events
GROUP BY 1
ORDER BY 1;
