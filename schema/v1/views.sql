-- The public face of format 1. The comment above a view and the one beside each column are its reference
-- documentation. Dimension tables are joined with LEFT JOIN so that SQLite scans the large table once and
-- skips the joins that a query does not need.

-- Each kernel that ran, also inside graphs, except in the launches that are in graph_runs.
CREATE VIEW kernels AS
SELECT
  n.name AS name, -- The kernel's name, demangled in full.
  r.start_ns AS start_ns, -- When the kernel began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  c.device AS device, -- The GPU's number in its process.
  c.context AS context, -- The CUDA context.
  s.stream AS stream, -- The stream, unique within its context.
  r.correlation_id AS correlation_id, -- Joins the launch in api_calls; all kernels of a graph launch share one.
  k.grid_x AS grid_x, -- Blocks in the grid along x.
  k.grid_y AS grid_y, -- Blocks in the grid along y.
  k.grid_z AS grid_z, -- Blocks in the grid along z.
  k.block_x AS block_x, -- Threads in a block along x.
  k.block_y AS block_y, -- Threads in a block along y.
  k.block_z AS block_z, -- Threads in a block along z.
  k.cluster_x AS cluster_x, -- Blocks in a cluster, if there is one, along x.
  k.cluster_y AS cluster_y, -- Blocks in a cluster, if there is one, along y.
  k.cluster_z AS cluster_z, -- Blocks in a cluster, if there is one, along z.
  k.registers AS registers, -- Registers for each thread.
  k.static_shared_bytes AS static_shared_bytes, -- Shared memory that a block declares.
  k.dynamic_shared_bytes AS dynamic_shared_bytes, -- Shared memory that the launch adds to a block.
  k.local_bytes AS local_bytes, -- Local memory for each thread, which holds spills.
  r.graph AS graph, -- The CUDA graph that it ran in, if any.
  r.graph_node AS graph_node, -- Its node in that graph.
  n.mangled_name AS mangled_name, -- The name in the binary, where the source has it.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_kernel r
LEFT JOIN raw_launch_config k ON k.id = r.config_id
LEFT JOIN raw_kernel_name n ON n.id = k.name_id
LEFT JOIN raw_stream s ON s.id = r.stream_id
LEFT JOIN raw_context c ON c.id = s.context_id
LEFT JOIN raw_process p ON p.id = c.process_id;

-- Each copy, peer copies included.
CREATE VIEW memcpys AS
SELECT
  'memcpy ' || (SELECT name FROM raw_enum WHERE type = 'direction' AND value = r.direction) AS name, -- Such as 'memcpy HtoD'.
  r.start_ns AS start_ns, -- When the copy began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  r.bytes AS bytes, -- How much was copied.
  (SELECT name FROM raw_enum WHERE type = 'direction' AND value = r.direction) AS direction, -- HtoD, DtoH, DtoD, PtoP and so on; A is a CUDA array.
  (SELECT name FROM raw_enum WHERE type = 'memory' AND value = r.src_kind) AS src_kind, -- pageable, pinned, device, managed and so on.
  (SELECT name FROM raw_enum WHERE type = 'memory' AND value = r.dst_kind) AS dst_kind, -- The same for the destination.
  r.src_device AS src_device, -- The source GPU of a peer copy.
  r.dst_device AS dst_device, -- The destination GPU of a peer copy.
  c.device AS device, -- The GPU's number in its process.
  c.context AS context, -- The CUDA context.
  s.stream AS stream, -- The stream, unique within its context.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  r.graph AS graph, -- The CUDA graph that it ran in, if any.
  r.graph_node AS graph_node, -- Its node in that graph.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_memcpy r
LEFT JOIN raw_stream s ON s.id = r.stream_id
LEFT JOIN raw_context c ON c.id = s.context_id
LEFT JOIN raw_process p ON p.id = c.process_id;

-- Each memset.
CREATE VIEW memsets AS
SELECT
  'memset' AS name, -- Always 'memset'.
  r.start_ns AS start_ns, -- When the memset began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  r.bytes AS bytes, -- How much was set.
  r.value AS value, -- The value written.
  (SELECT name FROM raw_enum WHERE type = 'memory' AND value = r.memory_kind) AS memory_kind, -- device, managed and so on.
  c.device AS device, -- The GPU's number in its process.
  c.context AS context, -- The CUDA context.
  s.stream AS stream, -- The stream, unique within its context.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  r.graph AS graph, -- The CUDA graph that it ran in, if any.
  r.graph_node AS graph_node, -- Its node in that graph.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_memset r
LEFT JOIN raw_stream s ON s.id = r.stream_id
LEFT JOIN raw_context c ON c.id = s.context_id
LEFT JOIN raw_process p ON p.id = c.process_id;

-- Each run of a whole graph, where graphs were traced as one piece.
CREATE VIEW graph_runs AS
SELECT
  'graph ' || r.graph AS name, -- Such as 'graph 2'.
  r.start_ns AS start_ns, -- When the graph began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  r.graph AS graph, -- The graph's id.
  c.device AS device, -- The GPU's number in its process.
  c.context AS context, -- The CUDA context.
  s.stream AS stream, -- The stream, unique within its context.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_graph_run r
LEFT JOIN raw_stream s ON s.id = r.stream_id
LEFT JOIN raw_context c ON c.id = s.context_id
LEFT JOIN raw_process p ON p.id = c.process_id;

CREATE VIEW raw_unpacked_call AS
SELECT site_id, start_ns, duration_ns, correlation_id FROM raw_call
UNION ALL
SELECT
  r.site_id,
  r.start_ns + (SELECT value FROM raw_byte WHERE byte = substr(r.calls, i.value * 7 + 1, 1))
    + (SELECT value FROM raw_byte WHERE byte = substr(r.calls, i.value * 7 + 2, 1)) * 256
    + (SELECT value FROM raw_byte WHERE byte = substr(r.calls, i.value * 7 + 3, 1)) * 65536,
  (SELECT value FROM raw_byte WHERE byte = substr(r.calls, i.value * 7 + 4, 1))
    + (SELECT value FROM raw_byte WHERE byte = substr(r.calls, i.value * 7 + 5, 1)) * 256,
  r.correlation_id + (SELECT value FROM raw_byte WHERE byte = substr(r.calls, i.value * 7 + 6, 1))
    + (SELECT value FROM raw_byte WHERE byte = substr(r.calls, i.value * 7 + 7, 1)) * 256
FROM raw_call_run r CROSS JOIN raw_byte i ON i.value < r.count;

-- Each runtime and driver call, except those listed in untraced_calls.
CREATE VIEW api_calls AS
SELECT
  n.text AS name, -- The function, without suffixes such as _v7000 and _ptsz.
  r.start_ns AS start_ns, -- When the call began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  s.result AS result, -- What it returned: 0 is success, 600 is 'not ready'.
  CASE WHEN n.text GLOB 'cu[A-Z]*' THEN 'driver' ELSE 'runtime' END AS api, -- runtime or driver.
  r.correlation_id AS correlation_id, -- Joins the GPU work that it caused, within one process.
  t.tid AS tid, -- The thread's id in the operating system.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_unpacked_call r
LEFT JOIN raw_site s ON s.id = r.site_id
LEFT JOIN raw_string n ON n.id = s.name_id
LEFT JOIN raw_thread t ON t.id = s.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id;

-- Each kernel beside the call that launched it. A kernel with no recorded launch is left out.
CREATE VIEW launches AS
SELECT
  k.name AS name, -- The kernel's name.
  k.start_ns AS start_ns, -- When the kernel began.
  k.end_ns AS end_ns, -- When it ended.
  k.duration_ns AS duration_ns, -- How long it ran.
  n.text AS call_name, -- The launching function.
  a.start_ns AS call_start_ns, -- When the call began.
  a.duration_ns AS call_duration_ns, -- How long the call took.
  k.start_ns - a.start_ns - a.duration_ns AS queue_ns, -- From the call's end to the kernel's start; can be negative.
  k.device AS device, -- The GPU's number in its process.
  k.stream AS stream, -- The stream.
  k.correlation_id AS correlation_id, -- Shared by the call and its kernels.
  t.tid AS tid, -- The thread's id in the operating system.
  k.pid AS pid, -- The process.
  k.process_id AS process_id -- Joins processes.
FROM kernels k
JOIN raw_call a ON a.correlation_id = k.correlation_id
CROSS JOIN raw_site s ON s.id = a.site_id
CROSS JOIN raw_thread t ON t.id = s.thread_id AND t.process_id = k.process_id
LEFT JOIN raw_string n ON n.id = s.name_id;

-- Each NVTX range, and each PyTorch operator of an imported trace.
CREATE VIEW ranges AS
SELECT
  n.text || coalesce(', seq = ' || r.sequence, '') || coalesce(', op_id = ' || r.op_id, '')
    || coalesce(x.text, '') AS name, -- The name as the program gave it.
  n.text AS base_name, -- The name without PyTorch's per-call suffixes, for grouping.
  r.start_ns AS start_ns, -- When the range began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  (SELECT name FROM raw_enum WHERE type = 'range' AND value = l.kind) AS kind, -- push_pop, start_end or operator.
  d.text AS domain, -- The NVTX domain; NULL for the default one.
  l.category AS category, -- The NVTX category.
  l.color AS color, -- The NVTX colour, as ARGB.
  r.payload AS payload, -- The NVTX payload.
  t.tid AS tid, -- The thread's id in the operating system.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_range r
LEFT JOIN raw_label l ON l.id = r.label_id
LEFT JOIN raw_string n ON n.id = l.name_id
LEFT JOIN raw_string x ON x.id = r.suffix_id
LEFT JOIN raw_string d ON d.id = l.domain_id
LEFT JOIN raw_thread t ON t.id = l.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id
WHERE l.kind <> 2;

-- Each NVTX mark.
CREATE VIEW marks AS
SELECT
  n.text || coalesce(', seq = ' || r.sequence, '') || coalesce(', op_id = ' || r.op_id, '')
    || coalesce(x.text, '') AS name, -- The mark's text.
  r.start_ns AS time_ns, -- When it was made.
  d.text AS domain, -- The NVTX domain; NULL for the default one.
  l.category AS category, -- The NVTX category.
  l.color AS color, -- The NVTX colour, as ARGB.
  r.payload AS payload, -- The NVTX payload.
  t.tid AS tid, -- The thread's id in the operating system.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_range r
LEFT JOIN raw_label l ON l.id = r.label_id
LEFT JOIN raw_string n ON n.id = l.name_id
LEFT JOIN raw_string x ON x.id = r.suffix_id
LEFT JOIN raw_string d ON d.id = l.domain_id
LEFT JOIN raw_thread t ON t.id = l.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id
WHERE l.kind = 2;

-- What each wait or poll was for.
CREATE VIEW synchronizations AS
SELECT
  (SELECT name FROM raw_enum WHERE type = 'sync' AND value = r.kind) AS kind, -- stream, context, event or stream_wait_event.
  r.start_ns AS start_ns, -- When the wait began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  c.device AS device, -- The GPU's number in its process.
  c.context AS context, -- The CUDA context.
  s.stream AS stream, -- The stream, unique within its context.
  r.event AS event, -- The event waited for.
  r.event_sync_id AS event_sync_id, -- Joins the recording of that event in event_records.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_sync r
LEFT JOIN raw_stream s ON s.id = r.stream_id
LEFT JOIN raw_context c ON c.id = s.context_id
LEFT JOIN raw_process p ON p.id = c.process_id;

-- Each recording of an event on a stream.
CREATE VIEW event_records AS
SELECT
  r.event AS event, -- The event's id.
  r.event_sync_id AS event_sync_id, -- Identifies this recording of it.
  c.device AS device, -- The GPU's number in its process.
  c.context AS context, -- The CUDA context.
  s.stream AS stream, -- The stream, unique within its context.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_event_record r
LEFT JOIN raw_stream s ON s.id = r.stream_id
LEFT JOIN raw_context c ON c.id = s.context_id
LEFT JOIN raw_process p ON p.id = c.process_id;

-- Each allocation and free.
CREATE VIEW allocations AS
SELECT
  r.time_ns AS time_ns, -- When it happened.
  CASE WHEN r.is_free THEN 'free' ELSE 'allocate' END AS operation, -- allocate or free.
  (SELECT name FROM raw_enum WHERE type = 'memory' AND value = r.memory_kind) AS memory_kind, -- device, pinned, managed and so on.
  r.bytes AS bytes, -- The block's size.
  r.address AS address, -- The block's address.
  r.pool_address AS pool_address, -- The pool that it came from, if any.
  r.device AS device, -- The GPU's number in its process.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_allocation r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Each change to a memory pool.
CREATE VIEW pool_events AS
SELECT
  r.time_ns AS time_ns, -- When it happened.
  r.operation AS operation, -- created, destroyed or trimmed.
  r.address AS address, -- Identifies the pool.
  r.bytes AS bytes, -- The pool's size.
  r.used_bytes AS used_bytes, -- How much of it was in use.
  r.release_threshold_bytes AS release_threshold_bytes, -- How much it keeps at a wait.
  r.device AS device, -- The GPU's number in its process.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_pool_event r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Faults and migrations of managed memory, where they were traced.
CREATE VIEW unified_memory AS
SELECT
  (SELECT name FROM raw_enum WHERE type = 'unified' AND value = r.kind) AS kind, -- gpu_faults, cpu_faults, bytes_to_device, bytes_to_host and so on.
  r.start_ns AS start_ns, -- When the event began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  r.amount AS amount, -- Bytes, or a number of faults.
  r.address AS address, -- The address concerned.
  r.device AS device, -- The GPU's number in its process.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_unified_memory r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Time that the driver or the tracer reports as its own.
CREATE VIEW overheads AS
SELECT
  (SELECT name FROM raw_enum WHERE type = 'overhead' AND value = r.kind) AS kind, -- tracer, compiler, module_loading, function_loading, command_buffer_full or other.
  d.text AS detail, -- The source's own name for it.
  r.start_ns AS start_ns, -- When the work began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  t.tid AS tid, -- The thread's id in the operating system.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_overhead r
LEFT JOIN raw_string d ON d.id = r.detail_id
LEFT JOIN raw_thread t ON t.id = r.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id;

-- Each step of the driver's just-in-time compiler.
CREATE VIEW jit AS
SELECT
  r.operation AS operation, -- compile, cache_load or cache_store.
  r.input AS input, -- What was compiled, such as ptx.
  r.start_ns AS start_ns, -- When the step began.
  r.start_ns + r.duration_ns AS end_ns, -- When it ended; NULL if it had not.
  r.duration_ns AS duration_ns, -- How long it took.
  r.cache_path AS cache_path, -- The cache file.
  r.cache_bytes AS cache_bytes, -- The cache's size.
  r.device AS device, -- The GPU's number in its process.
  r.correlation_id AS correlation_id, -- Joins the call in api_calls, within one process.
  t.tid AS tid, -- The thread's id in the operating system.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_jit r
LEFT JOIN raw_thread t ON t.id = r.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id;

-- Each traced process.
CREATE VIEW processes AS
SELECT
  r.id AS process_id, -- Joins the other views.
  r.pid AS pid, -- Its id in the operating system.
  r.parent_pid AS parent_pid, -- Its parent's id.
  r.host AS host, -- The machine that it ran on.
  r.command AS command, -- Its command line.
  r.rank AS rank, -- Its rank in a distributed job.
  r.run_id AS run_id, -- The same for all processes of one run.
  r.source AS source, -- gpuinject, nsys or torch.
  r.start_ns AS start_ns, -- When tracing began.
  r.end_ns AS end_ns, -- When tracing ended or, if it is not complete, the time up to which records are stored.
  r.ending AS ending, -- How tracing ended; NULL while it runs, or if it was killed.
  r.complete AS complete, -- 1 if tracing ended in order, with all records delivered.
  r.driver_version AS driver_version, -- The driver's CUDA version, such as 13000.
  r.cupti_version AS cupti_version, -- CUPTI's API version.
  (SELECT origin_unix_ns FROM raw_trace) AS origin_unix_ns -- The Unix time at which this file's clock reads 0.
FROM raw_process r;

-- Each GPU, once for each process that saw it.
CREATE VIEW devices AS
SELECT
  r.device AS device, -- The GPU's number in its process.
  r.name AS name, -- Its model.
  r.uuid AS uuid, -- Identifies it across processes.
  r.compute_major AS compute_major, -- Compute capability, major.
  r.compute_minor AS compute_minor, -- Compute capability, minor.
  r.multiprocessors AS multiprocessors, -- How many multiprocessors it has.
  r.memory_bytes AS memory_bytes, -- Its memory.
  r.memory_bytes_per_second AS memory_bytes_per_second, -- Its peak memory bandwidth.
  r.max_warps_per_sm AS max_warps_per_sm, -- Warps that a multiprocessor holds.
  r.max_blocks_per_sm AS max_blocks_per_sm, -- Blocks that a multiprocessor holds.
  r.registers_per_sm AS registers_per_sm, -- Registers in a multiprocessor.
  r.shared_bytes_per_sm AS shared_bytes_per_sm, -- Shared memory in a multiprocessor.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_device r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Each CUDA context.
CREATE VIEW contexts AS
SELECT
  r.context AS context, -- Its id in the process.
  r.device AS device, -- The GPU's number in its process.
  r.name AS name, -- Its NVTX name.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_context r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Each stream.
CREATE VIEW streams AS
SELECT
  c.device AS device, -- The GPU's number in its process.
  c.context AS context, -- The CUDA context.
  s.stream AS stream, -- The stream, unique within its context.
  (SELECT name FROM raw_enum WHERE type = 'stream' AND value = s.kind) AS kind, -- legacy_default, blocking or non_blocking.
  s.priority AS priority, -- Lower runs first.
  s.name AS name, -- Its NVTX name.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_stream s
LEFT JOIN raw_context c ON c.id = s.context_id
LEFT JOIN raw_process p ON p.id = c.process_id
WHERE s.stream IS NOT NULL;

-- Each thread that made a call or a range.
CREATE VIEW threads AS
SELECT
  r.tid AS tid, -- Its id in the operating system.
  r.name AS name, -- Its NVTX name, else its name in the operating system.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_thread r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Everything that could not be kept. Empty when nothing was lost.
CREATE VIEW losses AS
SELECT
  r.kind AS kind, -- What was lost, such as dropped, no_times, unfinished or unknown_kind.
  r.count AS count, -- How many records; NULL if that is not known.
  r.detail AS detail, -- Which records, or the cause, in words.
  r.start_ns AS start_ns, -- The start of the stretch that is missing, if it is one.
  r.end_ns AS end_ns, -- The end of that stretch; NULL if it runs to the end.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_loss r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- What the tracer or an importer had to tell the user.
CREATE VIEW notes AS
SELECT
  r.time_ns AS time_ns, -- When it happened.
  r.code AS code, -- A fixed word for the situation.
  r.message AS message, -- The cause and the remedy.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_note r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- The stretches that were recorded, where recording was limited. Empty otherwise.
CREATE VIEW captures AS
SELECT
  r.start_ns AS start_ns, -- When recording began.
  r.end_ns AS end_ns, -- When it stopped; NULL if it ran to the end.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_capture r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- Readings of the host's clocks, for lining a trace up with other logs.
CREATE VIEW clocks AS
SELECT
  r.time_ns AS time_ns, -- The trace's clock.
  r.realtime AS realtime_ns, -- CLOCK_REALTIME at that moment.
  r.monotonic AS monotonic_ns, -- CLOCK_MONOTONIC at that moment.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_clock r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- The tracer's settings, and a short list of CUDA and launcher variables.
CREATE VIEW variables AS
SELECT
  r.name AS name, -- The variable.
  r.value AS value, -- Its value.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_fact r
LEFT JOIN raw_process p ON p.id = r.process_id
WHERE r.kind = 'variable';

-- The calls that were not traced.
CREATE VIEW untraced_calls AS
SELECT
  r.name AS name, -- The function.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_fact r
LEFT JOIN raw_process p ON p.id = r.process_id
WHERE r.kind = 'untraced_call';
