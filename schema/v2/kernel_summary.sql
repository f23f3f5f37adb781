-- Time in each kernel, the longest first. The `kernels` command gives the same figures.
CREATE VIEW kernel_summary AS
WITH by_config AS (
  SELECT config_id, count(*) AS calls, count(duration_ns) AS timed, sum(duration_ns) AS total_ns,
    min(duration_ns) AS min_ns, max(duration_ns) AS max_ns, 0 AS estimated
  FROM raw_kernel
  GROUP BY config_id
  UNION ALL
  SELECT config_id, count(*), count(*), sum(end_ns - start_ns), min(end_ns - start_ns), max(end_ns - start_ns), count(*)
  FROM raw_estimated_kernel
  GROUP BY config_id)
SELECT
  n.name AS name, -- The kernel's name, demangled in full.
  sum(r.calls) AS calls, -- How often it ran, also inside graphs and where its times are missing.
  coalesce(sum(r.total_ns), 0) AS total_ns, -- The sum of its durations.
  (sum(r.total_ns) + sum(r.timed) / 2) / sum(r.timed) AS mean_ns, -- Their mean.
  min(r.min_ns) AS min_ns, -- The shortest.
  max(r.max_ns) AS max_ns, -- The longest.
  sum(r.estimated) AS estimated -- How many of the calls are from estimated_kernels.
FROM by_config r
JOIN raw_launch_config k ON k.id = r.config_id
JOIN raw_kernel_name n ON n.id = k.name_id
GROUP BY n.name
ORDER BY total_ns DESC, name;
