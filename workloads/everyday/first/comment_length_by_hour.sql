-- At what hours do people comment, and how much do they write?
SELECT extract(hour FROM commented_at) AS hour_of_day,
       count(*) AS comments,
       avg(length(body)) AS avg_length,
       sum(CASE WHEN member_id IS NULL THEN 1 ELSE 0 END) AS by_deleted_members
FROM comments
GROUP BY 1
ORDER BY 1;
