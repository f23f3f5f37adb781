-- Storage for format 1. These tables are narrow and mostly integers so that they are quick to write and
-- small on disk; views.sql is the public face. The large tables have no secondary indexes.
--
-- Columns named start_ns, end_ns and time_ns are instants, in nanoseconds after raw_trace.origin_unix_ns.
-- NULL means unknown. A row with a start and no duration had not finished.

CREATE TABLE raw_trace (origin_unix_ns INTEGER NOT NULL, writer TEXT NOT NULL);

-- The same text can have several ids: the writer's cache is bounded.
CREATE TABLE raw_string (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE raw_process (
  id INTEGER PRIMARY KEY, pid INTEGER NOT NULL, parent_pid INTEGER, host TEXT, command TEXT, rank INTEGER,
  run_id TEXT, source TEXT NOT NULL, driver_version INTEGER, cupti_version INTEGER,
  start_ns INTEGER, end_ns INTEGER, ending TEXT, complete INTEGER NOT NULL DEFAULT 0);

CREATE TABLE raw_fact (
  process_id INTEGER NOT NULL REFERENCES raw_process, kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT);

CREATE TABLE raw_note (
  process_id INTEGER NOT NULL REFERENCES raw_process, time_ns INTEGER, code TEXT NOT NULL, message TEXT NOT NULL);

CREATE TABLE raw_loss (
  process_id INTEGER NOT NULL REFERENCES raw_process, kind TEXT NOT NULL, count INTEGER, detail TEXT,
  start_ns INTEGER, end_ns INTEGER);

CREATE TABLE raw_capture (
  process_id INTEGER NOT NULL REFERENCES raw_process, start_ns INTEGER NOT NULL, end_ns INTEGER);

CREATE TABLE raw_clock (
  process_id INTEGER NOT NULL REFERENCES raw_process, time_ns INTEGER NOT NULL, realtime INTEGER, monotonic INTEGER);

CREATE TABLE raw_thread (
  id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL REFERENCES raw_process, tid INTEGER NOT NULL, name TEXT);

CREATE TABLE raw_device (
  process_id INTEGER NOT NULL REFERENCES raw_process, device INTEGER NOT NULL, name TEXT, uuid TEXT,
  compute_major INTEGER, compute_minor INTEGER, multiprocessors INTEGER, memory_bytes INTEGER,
  memory_bytes_per_second INTEGER, max_warps_per_sm INTEGER, max_blocks_per_sm INTEGER, registers_per_sm INTEGER,
  shared_bytes_per_sm INTEGER);

CREATE TABLE raw_context (
  id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL REFERENCES raw_process, context INTEGER NOT NULL,
  device INTEGER, name TEXT);

-- A row whose stream is NULL stands for the whole context, as in a device-wide wait.
CREATE TABLE raw_stream (
  id INTEGER PRIMARY KEY, context_id INTEGER NOT NULL REFERENCES raw_context, stream INTEGER,
  kind INTEGER NOT NULL DEFAULT 0, priority INTEGER, name TEXT);

-- What repeats from call to call: the thread, the function and its result.
CREATE TABLE raw_site (
  id INTEGER PRIMARY KEY, thread_id INTEGER NOT NULL REFERENCES raw_thread,
  name_id INTEGER NOT NULL REFERENCES raw_string, result INTEGER);

CREATE TABLE raw_call (
  site_id INTEGER NOT NULL REFERENCES raw_site, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER);

-- Up to 128 polls or getters of one site. Each takes seven bytes of `calls`, low byte first: three for its
-- start after start_ns, two for its duration, two for its correlation id after correlation_id.
-- Only getters come between the polls of one row; anything can come between the getters of one row.
CREATE TABLE raw_call_run (
  site_id INTEGER NOT NULL REFERENCES raw_site, start_ns INTEGER NOT NULL, duration_ns INTEGER NOT NULL,
  correlation_id INTEGER NOT NULL, count INTEGER NOT NULL, total_ns INTEGER NOT NULL, min_ns INTEGER NOT NULL,
  max_ns INTEGER NOT NULL, calls BLOB NOT NULL);

-- The numbers 0 to 255 with their bytes, which let plain SQL unpack raw_call_run.
CREATE TABLE raw_byte (value INTEGER PRIMARY KEY, byte BLOB NOT NULL);
CREATE UNIQUE INDEX raw_byte_by_byte ON raw_byte (byte);

CREATE TABLE raw_kernel_name (id INTEGER PRIMARY KEY, name TEXT NOT NULL, mangled_name TEXT);

CREATE TABLE raw_launch_config (
  id INTEGER PRIMARY KEY, name_id INTEGER NOT NULL REFERENCES raw_kernel_name,
  grid_x INTEGER, grid_y INTEGER, grid_z INTEGER, block_x INTEGER, block_y INTEGER, block_z INTEGER,
  cluster_x INTEGER, cluster_y INTEGER, cluster_z INTEGER, registers INTEGER,
  static_shared_bytes INTEGER, dynamic_shared_bytes INTEGER, local_bytes INTEGER);

CREATE TABLE raw_kernel (
  stream_id INTEGER NOT NULL REFERENCES raw_stream, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER,
  graph INTEGER, graph_node INTEGER, config_id INTEGER NOT NULL REFERENCES raw_launch_config);

CREATE TABLE raw_memcpy (
  stream_id INTEGER NOT NULL REFERENCES raw_stream, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER,
  graph INTEGER, graph_node INTEGER, bytes INTEGER, direction INTEGER NOT NULL, src_kind INTEGER NOT NULL,
  dst_kind INTEGER NOT NULL, src_device INTEGER, dst_device INTEGER);

CREATE TABLE raw_memset (
  stream_id INTEGER NOT NULL REFERENCES raw_stream, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER,
  graph INTEGER, graph_node INTEGER, bytes INTEGER, memory_kind INTEGER NOT NULL, value INTEGER);

CREATE TABLE raw_graph_run (
  stream_id INTEGER NOT NULL REFERENCES raw_stream, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER,
  graph INTEGER, graph_node INTEGER);

CREATE TABLE raw_sync (
  stream_id INTEGER NOT NULL REFERENCES raw_stream, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER,
  kind INTEGER NOT NULL, event INTEGER, event_sync_id INTEGER);

CREATE TABLE raw_event_record (
  stream_id INTEGER NOT NULL REFERENCES raw_stream, correlation_id INTEGER, event INTEGER, event_sync_id INTEGER);

CREATE TABLE raw_allocation (
  process_id INTEGER NOT NULL REFERENCES raw_process, time_ns INTEGER, correlation_id INTEGER,
  is_free INTEGER NOT NULL, memory_kind INTEGER NOT NULL, device INTEGER, address INTEGER, bytes INTEGER,
  pool_address INTEGER);

CREATE TABLE raw_pool_event (
  process_id INTEGER NOT NULL REFERENCES raw_process, time_ns INTEGER, correlation_id INTEGER,
  operation TEXT NOT NULL, device INTEGER, address INTEGER, bytes INTEGER, used_bytes INTEGER,
  release_threshold_bytes INTEGER);

-- To record: 'gpuanalyze run --unified-memory' records them.
CREATE TABLE raw_unified_memory (
  process_id INTEGER NOT NULL REFERENCES raw_process, start_ns INTEGER, duration_ns INTEGER, kind INTEGER NOT NULL,
  device INTEGER, address INTEGER, amount INTEGER);

-- What repeats from range to range. The name lacks PyTorch's per-call suffixes.
CREATE TABLE raw_label (
  id INTEGER PRIMARY KEY, thread_id INTEGER NOT NULL REFERENCES raw_thread, kind INTEGER NOT NULL,
  name_id INTEGER NOT NULL REFERENCES raw_string, domain_id INTEGER REFERENCES raw_string,
  category INTEGER, color INTEGER);

CREATE TABLE raw_range (
  label_id INTEGER NOT NULL REFERENCES raw_label, start_ns INTEGER, duration_ns INTEGER,
  sequence INTEGER, op_id INTEGER, suffix_id INTEGER REFERENCES raw_string, payload NUMERIC);

CREATE TABLE raw_overhead (
  thread_id INTEGER NOT NULL REFERENCES raw_thread, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER,
  kind INTEGER NOT NULL, detail_id INTEGER REFERENCES raw_string);

CREATE TABLE raw_jit (
  thread_id INTEGER NOT NULL REFERENCES raw_thread, start_ns INTEGER, duration_ns INTEGER, correlation_id INTEGER,
  operation TEXT, input TEXT, device INTEGER, cache_path TEXT, cache_bytes INTEGER);

-- Names of the numbers in the columns above; records.h has the same numbers.
CREATE TABLE raw_enum (type TEXT, value INTEGER, name TEXT NOT NULL, PRIMARY KEY (type, value)) WITHOUT ROWID;
INSERT INTO raw_enum VALUES
  ('stream', 1, 'blocking'), ('stream', 2, 'non_blocking'), ('stream', 3, 'legacy_default'),
  ('direction', 0, 'unknown'), ('direction', 1, 'HtoD'), ('direction', 2, 'DtoH'), ('direction', 3, 'HtoA'),
  ('direction', 4, 'AtoH'), ('direction', 5, 'AtoA'), ('direction', 6, 'AtoD'), ('direction', 7, 'DtoA'),
  ('direction', 8, 'DtoD'), ('direction', 9, 'HtoH'), ('direction', 10, 'PtoP'),
  ('memory', 0, 'unknown'), ('memory', 1, 'pageable'), ('memory', 2, 'pinned'), ('memory', 3, 'device'),
  ('memory', 4, 'array'), ('memory', 5, 'managed'), ('memory', 6, 'device_static'), ('memory', 7, 'managed_static'),
  ('sync', 0, 'unknown'), ('sync', 1, 'event'), ('sync', 2, 'stream_wait_event'), ('sync', 3, 'stream'),
  ('sync', 4, 'context'),
  ('range', 0, 'push_pop'), ('range', 1, 'start_end'), ('range', 2, 'mark'), ('range', 3, 'operator'),
  ('unified', 0, 'other'), ('unified', 1, 'bytes_to_device'), ('unified', 2, 'bytes_to_host'),
  ('unified', 3, 'cpu_faults'), ('unified', 4, 'gpu_faults'), ('unified', 5, 'thrashing'),
  ('unified', 6, 'throttling'), ('unified', 7, 'remote_map'), ('unified', 8, 'bytes_between_devices'),
  ('overhead', 0, 'other'), ('overhead', 1, 'tracer'), ('overhead', 2, 'compiler'),
  ('overhead', 3, 'module_loading'), ('overhead', 4, 'function_loading'), ('overhead', 5, 'command_buffer_full');
