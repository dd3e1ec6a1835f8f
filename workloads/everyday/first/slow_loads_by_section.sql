-- In each section of the app, how many accounts had a load beyond its 99th percentile in June 2026?
WITH loads AS (
    SELECT split_part(page, '/', 2) AS section, account_id, occurred_at, load_ms
    FROM app_events
    WHERE load_ms IS NOT NULL
), limits AS (
    SELECT section, percentile_cont(0.99) WITHIN GROUP (ORDER BY load_ms) AS p99_ms
    FROM loads
    GROUP BY section
)
SELECT l.section, m.p99_ms, count(*) AS slow_loads, count(DISTINCT l.account_id) AS accounts
FROM loads l
JOIN limits m ON m.section = l.section
WHERE l.load_ms > m.p99_ms
  AND date_trunc('month', l.occurred_at) = TIMESTAMP '2026-06-01 00:00:00'
GROUP BY l.section, m.p99_ms
ORDER BY l.section;
