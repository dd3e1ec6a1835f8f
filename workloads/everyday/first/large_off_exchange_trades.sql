-- Which trades away from the exchange were worth 100,000 or more?
SELECT trade_id, client_id, instrument_id, traded_at, side, quantity * price AS notional
FROM trades
WHERE venue IN ('dark pool', 'internal')
  AND quantity * price >= 100000
ORDER BY notional DESC, trade_id;
