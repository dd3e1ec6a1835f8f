-- How fast do pages load on each operating system and app version?
SELECT device['os'] AS os, coalesce(device['app_version'], 'unknown') AS app_version,
       count(*) AS events, avg(load_ms) AS avg_load_ms, max(load_ms) AS max_load_ms
FROM app_events
GROUP BY 1, 2
ORDER BY 1, 2;
