-- The results of the timeline sweeps. The analyzer adds them to a connection or to an exported file.

CREATE TABLE raw_derived_name (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE raw_wait (
  process_id INTEGER, tid INTEGER, start_ns INTEGER, duration_ns INTEGER, name_id INTEGER, kind_id INTEGER,
  calls INTEGER, correlation_id INTEGER, awaited_id INTEGER, awaited_correlation_id INTEGER, range_id INTEGER,
  stall INTEGER, idle_after_ns INTEGER);

CREATE TABLE raw_gap (
  process_id INTEGER, device INTEGER, start_ns INTEGER, duration_ns INTEGER, launching_ns INTEGER,
  waiting_ns INTEGER, other_calls_ns INTEGER, outside_cuda_ns INTEGER, tracer_ns INTEGER, next_id INTEGER,
  next_correlation_id INTEGER);

-- GPU work by the thread and the time of its launch, so that a range's work is one slice of this table. A row for
-- each range would double the size of a trace of PyTorch operators. Work whose launch was not recorded has minus its
-- process's id for a thread.
CREATE TABLE raw_launched (
  thread_id INTEGER, issued INTEGER, position INTEGER, delay_ns INTEGER, duration_ns INTEGER, kind INTEGER,
  name_id INTEGER, correlation_id INTEGER, device INTEGER, stream INTEGER, in_graph INTEGER, carried INTEGER,
  origin_id INTEGER, estimated INTEGER, PRIMARY KEY (thread_id, issued, position)) WITHOUT ROWID;

-- The totals of the few ranges that launched much, and the ends presumed for ranges that have none.
CREATE TABLE raw_range_total (
  thread_id INTEGER, start_ns INTEGER, until INTEGER, operations INTEGER, kernels INTEGER, gpu_ns INTEGER,
  gpu_start_ns INTEGER, gpu_end_ns INTEGER, PRIMARY KEY (thread_id, start_ns, until) ON CONFLICT IGNORE) WITHOUT ROWID;
CREATE TABLE raw_range_end (
  thread_id INTEGER, start_ns INTEGER, until INTEGER, PRIMARY KEY (thread_id, start_ns) ON CONFLICT IGNORE) WITHOUT ROWID;

CREATE TABLE raw_known_origin (
  id INTEGER PRIMARY KEY, operator TEXT, backward TEXT, module TEXT, folded_module TEXT, shapes TEXT, "where" TEXT,
  inside TEXT, ranges TEXT, message_bytes INTEGER);

-- These two are filled from the reports' tables of the same names, column by column.
CREATE TABLE raw_finding (
  process_id INTEGER, cause TEXT, count INTEGER, saving_ns INTEGER, concerned_ns INTEGER, "where" TEXT,
  source_line TEXT, title TEXT, evidence TEXT, advice TEXT, assumes TEXT, pid INTEGER, instance_start_ns INTEGER,
  instance_end_ns INTEGER, root TEXT, untraced_saving_ns INTEGER, note TEXT, saving_kind TEXT, inside TEXT,
  remark INTEGER, rank_root TEXT);
CREATE TABLE raw_step (
  process_id INTEGER, step INTEGER, warm_up INTEGER, start_ns INTEGER, duration_ns INTEGER, gpu_ns INTEGER,
  waiting_ns INTEGER, outside_cuda_ns INTEGER, kernels INTEGER, launch_calls INTEGER, copies INTEGER, stalls INTEGER);

-- What `summary` finds, in its order.
CREATE VIEW findings AS
SELECT
  r.cause AS cause, -- An identifier such as round_trips.
  r.root AS root, -- The most specific identifier, such as host_function; else the same as cause.
  r.count AS count, -- How often it occurs.
  r.saving_ns AS saving_ns, -- How much shorter the traced run would be with the fix; NULL where the trace cannot tell.
  r.untraced_saving_ns AS untraced_saving_ns, -- The same for a run with no tracer.
  r.saving_kind AS saving_kind, -- estimate, or at_least where only a floor is known.
  r.note AS note, -- Why the saving is more than the GPU's idle time, if it is.
  r.concerned_ns AS concerned_ns, -- The time that it is about.
  r."where" AS "where", -- The line or the range. The name is a keyword, so put it in double quotes.
  r.source_line AS source_line, -- The text of that line.
  r.inside AS inside, -- The library's line, or the operator, under that place.
  r.remark AS remark, -- 1 if it only explains, and nothing need be done.
  r.rank_root AS rank_root, -- For late_rank, the root on that rank, if it is known.
  r.title AS title, -- The finding in words.
  r.evidence AS evidence, -- What one instance looks like.
  r.advice AS advice, -- What to try.
  r.assumes AS assumes, -- What the saving assumes.
  r.instance_start_ns AS instance_start_ns, -- When a typical instance began.
  r.instance_end_ns AS instance_end_ns, -- When it ended.
  r.pid AS pid, -- The process of that instance.
  r.process_id AS process_id -- Joins processes.
FROM raw_finding r;

-- Each iteration of each process's main loop.
CREATE VIEW steps AS
SELECT
  r.step AS step, -- Its number, from 1.
  r.warm_up AS warm_up, -- 1 if it comes before the steady state.
  r.start_ns AS start_ns, -- When the host began it.
  r.duration_ns AS duration_ns, -- From when the step before it was done, on the host and on the GPU, until it was.
  r.gpu_ns AS gpu_ns, -- The sum of the GPU work that it launched.
  r.waiting_ns AS waiting_ns, -- The host's time in waits.
  r.outside_cuda_ns AS outside_cuda_ns, -- The host's time outside CUDA.
  r.kernels AS kernels, -- How many kernels it launched.
  r.launch_calls AS launch_calls, -- How many calls launched them.
  r.copies AS copies, -- How many copies it made.
  r.stalls AS stalls, -- How often the host stalled.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_step r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Each kernel, copy, memset and whole graph, once for each range of its thread that encloses its launch.
CREATE VIEW work_ranges AS
SELECT
  o.text AS name, -- The work's name, as in kernels, memcpys and memsets.
  CASE w.kind WHEN 0 THEN 'kernel' WHEN 1 THEN 'memcpy' WHEN 2 THEN 'memset' ELSE 'graph' END AS kind, -- kernel, memcpy, memset or graph.
  w.issued + w.delay_ns AS start_ns, -- When the work began.
  w.issued + w.delay_ns + w.duration_ns AS end_ns, -- When it ended.
  w.duration_ns AS duration_ns, -- How long it took.
  w.device AS device, -- The GPU's number in its process.
  w.stream AS stream, -- The stream.
  w.correlation_id AS correlation_id, -- With start_ns, joins the work in its own view; all work of a graph launch shares one.
  n.text AS range_name, -- The range's name without PyTorch's per-call suffixes.
  d.text AS range_domain, -- Its NVTX domain; NULL for the default one.
  r.start_ns AS range_start_ns, -- When the range began on the host.
  r.start_ns + r.duration_ns AS range_end_ns, -- When it ended; NULL if it never did.
  t.tid AS tid, -- The thread's id in the operating system.
  p.pid AS pid, -- The process.
  p.id AS process_id, -- Joins processes; unlike pid, it is unique across hosts.
  w.estimated AS estimated -- 1 if its times are estimates, as in estimated_kernels.
FROM raw_range r
CROSS JOIN raw_label l ON l.id = r.label_id AND l.kind <> 2
CROSS JOIN raw_launched w
  ON w.thread_id = l.thread_id AND w.issued >= r.start_ns AND w.issued < coalesce(
    r.start_ns + r.duration_ns, (SELECT until FROM raw_range_end WHERE thread_id = l.thread_id AND start_ns = r.start_ns))
LEFT JOIN raw_derived_name o ON o.id = w.name_id
LEFT JOIN raw_string n ON n.id = l.name_id
LEFT JOIN raw_string d ON d.id = l.domain_id
LEFT JOIN raw_thread t ON t.id = l.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id
-- This keeps SQLite from merging the view into a join, where it would go through all ranges for each row.
LIMIT -1 OFFSET 0;

-- Each kernel, copy and memset whose origin is known, also in graphs and in the steps that were not sampled.
CREATE VIEW work_origins AS
SELECT
  (SELECT text FROM raw_derived_name WHERE id = w.name_id) AS name, -- The work's name, as in kernels, memcpys and memsets.
  w.issued + w.delay_ns AS start_ns, -- When it began.
  w.duration_ns AS duration_ns, -- How long it took.
  w.correlation_id AS correlation_id, -- With start_ns, joins the work in its own view.
  w.in_graph AS in_graph, -- 1 if a graph ran it.
  w.carried AS carried, -- 1 if its origin was not observed, and is that of a like launch in a sampled step.
  o.operator AS operator, -- PyTorch's innermost operator, or XLA's HLO instruction.
  o.backward AS backward, -- In a backward pass, its autograd node.
  o.module AS module, -- The path of the nn.Module, or JAX's name scopes.
  o.folded_module AS folded_module, -- The same with a star for the number of a repeated layer.
  o.shapes AS shapes, -- The input tensors; NULL where they are not known, as where they vary.
  o."where" AS "where", -- The user's line. The name is a keyword, so put it in double quotes.
  o.inside AS inside, -- The library's line under it.
  o.ranges AS ranges, -- In a graph, the NVTX ranges that were open at its capture, a line each.
  o.message_bytes AS message_bytes, -- As in origins.
  p.pid AS pid, -- The process.
  p.id AS process_id, -- Joins processes; unlike pid, it is unique across hosts.
  w.estimated AS estimated -- 1 if its times are estimates, as in estimated_kernels.
FROM raw_launched w
CROSS JOIN raw_known_origin o ON o.id = w.origin_id
LEFT JOIN raw_thread t ON t.id = w.thread_id
LEFT JOIN raw_process p ON p.id = coalesce(t.process_id, -w.thread_id);

-- Each time that a thread waited for the GPU, also in a call that does not say so.
CREATE VIEW waits AS
SELECT
  (SELECT text FROM raw_derived_name WHERE id = r.name_id) AS name, -- The call that waited.
  (SELECT text FROM raw_derived_name WHERE id = r.kind_id) AS kind, -- explicit, polling, handed_off, blocking_copy, pageable_copy, allocation, module_load, full_queue, blocking_launch or other.
  r.start_ns AS start_ns, -- When the wait began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; the call itself can last longer.
  r.duration_ns AS duration_ns, -- How long the thread waited.
  r.calls AS calls, -- How many calls it took; more than one for polling.
  r.correlation_id AS correlation_id, -- Joins the first of those in api_calls, within one process.
  (SELECT text FROM raw_derived_name WHERE id = r.awaited_id) AS awaited_name, -- The last GPU work that had to end.
  r.awaited_correlation_id AS awaited_correlation_id, -- Joins that work in kernels, memcpys or memsets.
  (SELECT text FROM raw_derived_name WHERE id = r.range_id) AS range_name, -- The innermost range around the wait.
  r.stall AS stall, -- The same for waits of one thread with nothing launched between them.
  r.idle_after_ns AS idle_after_ns, -- The GPU's idle time until the next work began; on a stall's last wait, and 0 on the others.
  r.tid AS tid, -- The thread that was held up.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_wait r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Each stretch in which a GPU was idle, split by what the host was doing. The five parts sum to its duration.
CREATE VIEW gaps AS
SELECT
  r.start_ns AS start_ns, -- When the GPU fell idle.
  r.start_ns + r.duration_ns AS end_ns, -- When work began again, or the trace ended.
  r.duration_ns AS duration_ns, -- How long it was idle.
  r.launching_ns AS launching_ns, -- The part in which the host was launching work.
  r.waiting_ns AS waiting_ns, -- The part in which it was waiting for a GPU.
  r.other_calls_ns AS other_calls_ns, -- The part in which it was in another CUDA call.
  r.outside_cuda_ns AS outside_cuda_ns, -- The part in which it was outside CUDA.
  r.tracer_ns AS tracer_ns, -- The part in which the tracer held it up.
  (SELECT text FROM raw_derived_name WHERE id = r.next_id) AS next_name, -- The work that ended the gap.
  r.next_correlation_id AS next_correlation_id, -- Joins that work in kernels, memcpys or memsets.
  r.device AS device, -- The GPU's number in its process.
  p.pid AS pid, -- The process whose work ended the gap, or ran last.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_gap r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Each range with the GPU work that its thread launched inside it, nested ranges included.
CREATE VIEW range_gpu_work AS
SELECT
  n.text AS name, -- The range's name without PyTorch's per-call suffixes.
  d.text AS domain, -- The NVTX domain; NULL for the default one.
  r.start_ns AS start_ns, -- When the range began on the host.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it never did.
  r.duration_ns AS duration_ns, -- How long it took on the host.
  coalesce(s.operations, (SELECT count(*) FROM raw_launched w
    WHERE w.thread_id = r.thread_id AND w.issued >= r.start_ns AND w.issued < r.until)) AS operations, -- How many kernels, copies, memsets and whole graphs it launched.
  coalesce(s.kernels, (SELECT coalesce(sum(w.kind = 0), 0) FROM raw_launched w
    WHERE w.thread_id = r.thread_id AND w.issued >= r.start_ns AND w.issued < r.until)) AS kernels, -- How many of those were kernels.
  coalesce(s.gpu_ns, (SELECT coalesce(sum(w.duration_ns), 0) FROM raw_launched w
    WHERE w.thread_id = r.thread_id AND w.issued >= r.start_ns AND w.issued < r.until)) AS gpu_ns, -- The sum of their durations.
  coalesce(s.gpu_start_ns, (SELECT min(w.issued + w.delay_ns) FROM raw_launched w
    WHERE w.thread_id = r.thread_id AND w.issued >= r.start_ns AND w.issued < r.until)) AS gpu_start_ns, -- When the first of them began; NULL if there were none.
  coalesce(s.gpu_end_ns, (SELECT max(w.issued + w.delay_ns + w.duration_ns) FROM raw_launched w
    WHERE w.thread_id = r.thread_id AND w.issued >= r.start_ns AND w.issued < r.until)) AS gpu_end_ns, -- When the last of them ended.
  t.tid AS tid, -- The thread's id in the operating system.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM (
  SELECT r.start_ns, r.duration_ns, l.thread_id, l.name_id, l.domain_id, coalesce(
    r.start_ns + r.duration_ns, (SELECT until FROM raw_range_end WHERE thread_id = l.thread_id AND start_ns = r.start_ns)) AS until
  FROM raw_range r CROSS JOIN raw_label l ON l.id = r.label_id AND l.kind <> 2) r
LEFT JOIN raw_range_total s ON s.thread_id = r.thread_id AND s.start_ns = r.start_ns AND s.until = r.until
LEFT JOIN raw_string n ON n.id = r.name_id
LEFT JOIN raw_string d ON d.id = r.domain_id
LEFT JOIN raw_thread t ON t.id = r.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id;
