-- Which accounts reuse an earlier account's email address, ignoring case and plus-suffixes?
WITH cleaned AS (
    SELECT account_id, email, signed_up_at,
           lower(regexp_replace(email, '\+[^@]*', '')) AS address
    FROM accounts
)
SELECT later.account_id, later.email, later.signed_up_at,
       min(earlier.account_id) AS original_account_id
FROM cleaned later
JOIN cleaned earlier ON earlier.address = later.address AND earlier.account_id < later.account_id
GROUP BY later.account_id, later.email, later.signed_up_at
ORDER BY later.account_id;
