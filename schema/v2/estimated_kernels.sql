-- The tests for a whole run spare other traces these scans. SQLite would build no index for the last join, so a sample's
-- kernels are found between its first and last row.
CREATE VIEW raw_estimated_kernel AS
WITH work AS (
  SELECT stream_id, correlation_id, graph, start_ns, duration_ns, 1 AS is_whole, NULL AS kernel_row FROM raw_graph_run
  UNION ALL SELECT stream_id, correlation_id, graph, start_ns, duration_ns, 0, rowid FROM raw_kernel WHERE EXISTS (SELECT 1 FROM raw_graph_run)
  UNION ALL SELECT stream_id, correlation_id, graph, start_ns, duration_ns, 0, NULL FROM raw_memcpy WHERE EXISTS (SELECT 1 FROM raw_graph_run)
  UNION ALL SELECT stream_id, correlation_id, graph, start_ns, duration_ns, 0, NULL FROM raw_memset WHERE EXISTS (SELECT 1 FROM raw_graph_run)),
launches AS (
  SELECT c.process_id, w.correlation_id, w.is_whole, min(w.graph) AS graph, min(w.start_ns) AS start_ns,
    max(w.start_ns + w.duration_ns) - min(w.start_ns) AS duration_ns, min(w.kernel_row) AS first_row, max(w.kernel_row) AS last_row
  FROM work w JOIN raw_stream s ON s.id = w.stream_id JOIN raw_context c ON c.id = s.context_id
  WHERE w.graph NOT NULL AND w.duration_ns NOT NULL AND w.correlation_id NOT NULL
  GROUP BY 1, 2, 3),
paired AS (
  SELECT *, max(CASE WHEN NOT is_whole THEN correlation_id END)
    OVER (PARTITION BY process_id, graph ORDER BY correlation_id) AS sample
  FROM launches),
runs AS (
  SELECT *, first_value(start_ns) OVER alike AS sample_start_ns,
    first_value(first_row) OVER alike AS sample_first_row, first_value(last_row) OVER alike AS sample_last_row,
    1.0 * duration_ns / max(first_value(duration_ns) OVER alike, 1) AS stretch
  FROM paired WINDOW alike AS (PARTITION BY process_id, sample ORDER BY correlation_id))
SELECT r.process_id, r.correlation_id, r.sample, k.graph, k.graph_node, k.config_id,
  r.start_ns + CAST((k.start_ns - r.sample_start_ns) * r.stretch AS INTEGER) AS start_ns,
  r.start_ns + CAST((k.start_ns + k.duration_ns - r.sample_start_ns) * r.stretch AS INTEGER) AS end_ns
FROM runs r
CROSS JOIN raw_kernel k ON k.rowid BETWEEN r.sample_first_row AND r.sample_last_row AND +k.correlation_id = r.sample
CROSS JOIN raw_stream s ON s.id = k.stream_id
CROSS JOIN raw_context c ON c.id = s.context_id AND c.process_id = r.process_id
WHERE r.is_whole AND k.duration_ns NOT NULL;

-- With --graphs sampled, the kernels of the launches in graph_runs: those of the graph's last launch in kernels, stretched to each run's length.
CREATE VIEW estimated_kernels AS
SELECT
  n.name AS name, -- The kernel's name, demangled in full.
  r.start_ns AS start_ns, -- About when it began.
  r.end_ns AS end_ns, -- About when it ended.
  r.end_ns - r.start_ns AS duration_ns, -- About how long it took.
  r.graph AS graph, -- The graph that ran it.
  r.graph_node AS graph_node, -- Its node in that graph.
  r.correlation_id AS correlation_id, -- Joins the run in graph_runs and the launch in api_calls, within one process.
  r.sample AS sample_correlation_id, -- Joins the kernels that the estimate is from.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_estimated_kernel r
LEFT JOIN raw_launch_config k ON k.id = r.config_id
LEFT JOIN raw_kernel_name n ON n.id = k.name_id
LEFT JOIN raw_process p ON p.id = r.process_id;
