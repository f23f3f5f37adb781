-- How often each kernel was launched, the most frequent first. The `histogram` command gives the same figures.
CREATE VIEW launch_histogram AS
WITH counts AS (
  SELECT name, count(*) AS calls, count(graph_node) AS in_graphs, coalesce(sum(duration_ns), 0) AS total_ns
  FROM (SELECT name, graph_node, duration_ns FROM kernels UNION ALL SELECT name, graph_node, duration_ns FROM estimated_kernels)
  GROUP BY name)
SELECT
  name AS name, -- The kernel's name, demangled in full.
  calls AS calls, -- How often it ran.
  in_graphs AS in_graphs, -- How many of those runs were nodes of a graph.
  total_ns AS total_ns, -- The sum of their durations.
  substr('##############################', 1, 1 + (calls * 30 - 1) / (SELECT max(calls) FROM counts)) AS bar -- The count, drawn.
FROM counts
ORDER BY calls DESC, total_ns DESC, name;
