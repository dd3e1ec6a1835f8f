"""Model-written test data: an as-of lookup, and a rewrite of it that no library step makes."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SECRET = "row-value-91c2"
AS_OF = """-- The secret comment.
SELECT s.probe, count(*) AS n, sum(s.tick - s.last) AS age
FROM (
    SELECT s.id, s.probe, s.tick, max(c.tick) AS last
    FROM samples s JOIN calibrations c ON c.probe = s.probe AND c.tick <= s.tick
    WHERE s.level > 10
    GROUP BY s.id, s.probe, s.tick
) s GROUP BY s.probe"""
AS_WINDOW = """WITH events AS (
    SELECT probe, tick, 0 AS side, tick AS calibrated, NULL AS id FROM calibrations
    UNION ALL
    SELECT DISTINCT probe, tick, 1, NULL, id FROM samples WHERE level > 10
), running AS (
    SELECT *, max(calibrated) OVER (PARTITION BY probe ORDER BY tick, side) AS last
    FROM events WHERE probe IS NOT NULL AND tick IS NOT NULL
)
SELECT probe, count(*), sum(tick - last) FROM running
WHERE side = 1 AND last IS NOT NULL GROUP BY probe"""


def samples(count=20_000, seed=0):
    rng = np.random.default_rng(seed)
    return pa.table(
        {
            "id": np.arange(count) + seed * 10**6,
            "probe": rng.integers(0, 8, count),
            "tick": rng.integers(0, 10**6, count) * 2 + 1,
            "level": rng.integers(0, 100, count),
            "site": [{"name": SECRET, "tags": ["a"]}] * count,
        }
    )


def write_probes(folder):
    (folder / "samples").mkdir(parents=True)
    pq.write_table(samples(), folder / "samples" / "first.parquet")
    ticks = np.arange(16_000)
    calibrations = pa.table({"probe": ticks % 8, "tick": ticks * 124})
    pq.write_table(calibrations, folder / "calibrations.parquet")
    pq.write_table(pa.table({"secret": [SECRET]}), folder / "others.parquet")
    return folder


def add_file(folder):
    pq.write_table(samples(500, 1), folder / "samples" / "second.parquet")
