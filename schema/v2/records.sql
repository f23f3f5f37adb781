-- To record: CUPTI 13.2 or later records them, with a driver that is as new.
CREATE TABLE raw_host_function (
  stream_id INTEGER NOT NULL REFERENCES raw_stream, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER,
  graph INTEGER);

-- Functions of the program that a stream or a graph ran on the host. The stream waits for each.
CREATE VIEW host_functions AS
SELECT
  r.start_ns AS start_ns, -- When it began.
  r.start_ns + r.duration_ns AS end_ns, -- When it returned.
  r.duration_ns AS duration_ns, -- How long it took.
  r.graph AS graph, -- The graph that it is a node of, if any.
  c.device AS device, -- The GPU's number in its process.
  c.context AS context, -- The CUDA context.
  s.stream AS stream, -- The stream, unique within its context.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_host_function r
LEFT JOIN raw_stream s ON s.id = r.stream_id
LEFT JOIN raw_context c ON c.id = s.context_id
LEFT JOIN raw_process p ON p.id = c.process_id;

CREATE TABLE raw_copy_batch (
  process_id INTEGER NOT NULL REFERENCES raw_process, start_ns INTEGER, correlation_id INTEGER, count INTEGER NOT NULL);

-- The rows of memcpys that stand for several copies, as cudaMemcpyBatchAsync makes them.
CREATE VIEW copy_batches AS
SELECT
  r.start_ns AS start_ns, -- With correlation_id, joins the row in memcpys.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  r.count AS count, -- How many copies the row holds.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_copy_batch r
LEFT JOIN raw_process p ON p.id = r.process_id;

CREATE TABLE raw_tracer_cost (
  process_id INTEGER NOT NULL REFERENCES raw_process, start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL,
  kind TEXT NOT NULL, name TEXT, count INTEGER NOT NULL, total_ns INTEGER NOT NULL);

-- What tracing cost the program's threads, as measured in the traced process.
CREATE VIEW tracer_costs AS
SELECT
  r.start_ns AS start_ns, -- The start of the stretch that the row is about.
  r.end_ns AS end_ns, -- Its end.
  r.kind AS kind, -- callback: CUPTI's time for a call with callbacks, from trial calls. hooks or nvtx: the tracer's own time, scaled up from samples. operators: its time in one window of PyTorch's operators.
  r.name AS name, -- For hooks, the CUDA call.
  r.count AS count, -- How many calls, NVTX events or launches.
  r.total_ns AS total_ns, -- What they cost together.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_tracer_cost r
LEFT JOIN raw_process p ON p.id = r.process_id;
