-- How long do tickets take to resolve, by label and priority?
WITH labelled AS (
    SELECT unnest(labels) AS label, priority, satisfaction,
           (extract(epoch FROM resolved_at) - extract(epoch FROM opened_at)) / 3600 AS hours
    FROM tickets
    WHERE resolved_at IS NOT NULL
)
SELECT label, priority, count(*) AS tickets,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY hours) AS p50_hours,
       percentile_cont(0.9) WITHIN GROUP (ORDER BY hours) AS p90_hours,
       percentile_cont(0.99) WITHIN GROUP (ORDER BY hours) AS p99_hours,
       avg(satisfaction) AS avg_satisfaction
FROM labelled
GROUP BY label, priority
ORDER BY label, priority;
