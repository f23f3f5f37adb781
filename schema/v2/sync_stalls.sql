-- The steps towards sync_stalls, which stands last. A trace has no index by time, so each step that asks "what
-- happened before this?" sorts two kinds of rows into one list and looks back along it with a window function.

CREATE VIEW raw_named_call AS
SELECT t.process_id, s.thread_id, n.text AS name, a.start_ns, a.start_ns + a.duration_ns AS end_ns, a.correlation_id
FROM raw_call a
CROSS JOIN raw_site s ON s.id = a.site_id
CROSS JOIN raw_string n ON n.id = s.name_id
CROSS JOIN raw_thread t ON t.id = s.thread_id
WHERE a.duration_ns IS NOT NULL;

CREATE VIEW raw_work AS
SELECT process_id, start_ns, end_ns, correlation_id FROM (
  SELECT process_id, start_ns, end_ns, correlation_id FROM kernels
  UNION ALL SELECT process_id, start_ns, end_ns, correlation_id FROM memcpys WHERE direction IS NOT 'HtoH'
  UNION ALL SELECT process_id, start_ns, end_ns, correlation_id FROM memsets
  UNION ALL SELECT process_id, start_ns, end_ns, correlation_id FROM graph_runs)
WHERE end_ns IS NOT NULL;

-- The calls that launch, copy or synchronise. Of the copies between host and GPU, those block that are not
-- asynchronous or that use pageable memory, except an upload that is staged within 50 µs. A copy within the host
-- blocks too; the asynchronous kind is a hidden wait.
CREATE VIEW raw_call_role AS
WITH copies AS (
  SELECT process_id, correlation_id, max(bytes) <= 65536 AS is_small, max(direction GLOB 'H*') AS uploads,
    min(direction = 'HtoH') AS stays_on_host,
    max('pageable' IN (src_kind, dst_kind)) AS is_pageable, max('unknown' IN (src_kind, dst_kind)) AS is_unknown,
    max(end_ns) AS end_ns
  FROM memcpys
  WHERE direction IN ('HtoD', 'DtoH', 'HtoA', 'AtoH', 'HtoH') AND end_ns IS NOT NULL
  GROUP BY 1, 2)
SELECT a.*, coalesce(c.is_small AND NOT c.stays_on_host, 0) AS copies_little,
  CASE
    WHEN a.name GLOB '[ch][ui]*Synchronize' THEN 'sync'
    WHEN a.name GLOB '[ch][ui]*Launch*' AND a.name NOT GLOB '*HostFunc*' THEN 'launch'
    WHEN a.name NOT GLOB '[ch][ui]*Memcpy*' OR c.end_ns IS NULL THEN NULL
    WHEN a.name NOT GLOB '*Async' THEN 'blocking_copy'
    WHEN c.stays_on_host OR (c.uploads AND a.end_ns - a.start_ns < 50000) THEN 'copy'
    WHEN c.is_pageable OR (c.is_unknown AND c.end_ns <= a.end_ns) THEN 'blocking_copy'
    ELSE 'copy'
  END AS role
FROM raw_named_call a
LEFT JOIN copies c USING (process_id, correlation_id);

-- Each wait, with the stall that it is part of. A launch, 100 µs of host work, or a second small copy begins a
-- new stall. A synchronisation stops being a wait 50 µs after the last work ended; the rest is the driver's time.
CREATE VIEW raw_plain_wait AS
WITH calls AS (
  SELECT *, sum(role = 'launch') OVER thread AS launches, sum(copies_little) OVER thread AS small_copies
  FROM raw_call_role
  WHERE role IS NOT NULL
  WINDOW thread AS (PARTITION BY thread_id ORDER BY start_ns ROWS UNBOUNDED PRECEDING)),
waits AS (
  SELECT *,
    coalesce(launches > max(launches) OVER earlier OR start_ns - max(end_ns) OVER earlier > 100000, 1) AS begins_run,
    small_copies > coalesce(max(small_copies) OVER earlier, 0) AS awaits_small_copy
  FROM calls
  WHERE role IN ('sync', 'blocking_copy')
  WINDOW earlier AS (PARTITION BY thread_id ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)),
runs AS (
  SELECT *, sum(begins_run) OVER (PARTITION BY thread_id ORDER BY start_ns) AS run FROM waits),
-- The GPU's clock may be 5 µs ahead of the host's.
returns_and_ends AS (
  SELECT process_id, end_ns + 5000 AS time_ns, NULL AS work_end_ns, thread_id, name, role, start_ns, end_ns, run,
    max(1, sum(awaits_small_copy) OVER (PARTITION BY thread_id, run ORDER BY start_ns)) AS trip
  FROM runs
  UNION ALL
  SELECT process_id, end_ns, end_ns, NULL, NULL, NULL, NULL, NULL, NULL, NULL FROM raw_work),
released AS (
  SELECT *, max(work_end_ns) OVER (PARTITION BY process_id ORDER BY time_ns) AS released_ns FROM returns_and_ends)
SELECT process_id, thread_id, run, trip, name, start_ns, released_ns,
  -- SQLite before 3.32 gets these nested windows wrong. It also lacks iif, so it refuses them.
  iif(role = 'sync', min(end_ns, max(start_ns, coalesce(released_ns, start_ns)) + 50000), end_ns) AS end_ns
FROM released
WHERE role IS NOT NULL;

-- Each stall, and until when the GPU's idle time is its doing: until the next work starts if it held up a thread
-- that launches work, and else only until it ends.
CREATE VIEW raw_plain_stall AS
WITH by_name AS (
  SELECT process_id, thread_id, run, trip, name, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
    sum(end_ns - start_ns) AS waited_ns, max(released_ns) AS released_ns
  FROM raw_plain_wait
  GROUP BY thread_id, run, trip, name
  ORDER BY thread_id, run, trip, start_ns),
stalls_and_work AS (
  SELECT process_id, max(end_ns) AS time_ns, NULL AS work_start_ns, thread_id, group_concat(name, ' → ') AS name,
    min(start_ns) AS start_ns, sum(waited_ns) AS waited_ns, max(released_ns) AS released_ns
  FROM by_name
  GROUP BY thread_id, run, trip
  UNION ALL
  SELECT process_id, coalesce(min(call_ns), min(work_ns)), min(work_ns), NULL, NULL, NULL, NULL, NULL
  FROM (SELECT process_id, correlation_id, start_ns AS call_ns, NULL AS work_ns FROM raw_named_call
        UNION ALL SELECT process_id, correlation_id, NULL, start_ns FROM raw_work)
  GROUP BY process_id, correlation_id
  HAVING count(work_ns) > 0),
resumed AS (
  SELECT *, min(work_start_ns) OVER (PARTITION BY process_id ORDER BY time_ns DESC) AS resumed_ns FROM stalls_and_work)
SELECT process_id, name, start_ns, waited_ns,
  CASE
    WHEN released_ns IS NULL OR thread_id NOT IN (
      SELECT s.thread_id FROM raw_site s JOIN raw_string n ON n.id = s.name_id
      WHERE n.text GLOB '[ch][ui]*Launch*' OR n.text GLOB '[ch][ui]*Memcpy*' OR n.text GLOB '[ch][ui]*Memset*') THEN start_ns
    WHEN released_ns > start_ns THEN max(time_ns, coalesce(resumed_ns, time_ns))
    ELSE time_ns
  END AS until_ns
FROM resumed
WHERE name IS NOT NULL;

-- Where the host waited for the GPU in a synchronisation or a blocking copy, the costliest first. The `stalls`
-- command gives the same figures, and adds the hidden waits.
CREATE VIEW sync_stalls AS
WITH stalls AS (
  -- Idle time that follows two stalls belongs to the first.
  SELECT process_id, name, waited_ns, until_ns,
    min(until_ns, max(start_ns, coalesce(max(until_ns) OVER earlier, start_ns))) AS since_ns
  FROM raw_plain_stall
  WINDOW earlier AS (PARTITION BY process_id ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)),
-- A stall is two instants among the work. Its idle time is the GPU's idle time so far at the second, less that at
-- the first.
moments AS (
  SELECT s.process_id, CASE side WHEN 1 THEN until_ns ELSE since_ns END AS start_ns, NULL AS end_ns, name, side, waited_ns
  FROM stalls s, (SELECT -1 AS side UNION ALL SELECT 1)
  UNION ALL
  SELECT process_id, start_ns, end_ns, NULL, NULL, NULL FROM raw_work
  UNION ALL
  -- The time between two captures is not idle time either.
  SELECT process_id, end_ns, lead(start_ns) OVER (PARTITION BY process_id ORDER BY start_ns), NULL, NULL, NULL
  FROM raw_capture WHERE end_ns IS NOT NULL),
gaps AS (
  SELECT *, max(0, start_ns - max(coalesce(end_ns, start_ns)) OVER earlier) AS gap_ns
  FROM moments
  WINDOW earlier AS (PARTITION BY process_id ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)),
idle AS (
  SELECT *, coalesce(sum(gap_ns) OVER (PARTITION BY process_id ORDER BY start_ns), 0) AS idle_so_far_ns FROM gaps)
SELECT
  name AS name, -- The calls that waited. Waits with nothing launched between them are one stall, named like 'a → b'.
  count(*) / 2 AS count, -- How many stalls there were.
  sum(waited_ns) / 2 AS waited_ns, -- How long the host waited in them.
  sum(side * idle_so_far_ns) AS idle_ns -- How long the GPU was idle from their start until it had work again: what they cost.
FROM idle
WHERE name IS NOT NULL
GROUP BY name
ORDER BY idle_ns DESC, waited_ns DESC;
