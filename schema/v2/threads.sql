-- To record: 'gpuanalyze run' samples them on Linux with /proc, unless it is given --stacks off or --thread-states off.
CREATE TABLE raw_thread_state (
  thread_id INTEGER NOT NULL REFERENCES raw_thread, time_ns INTEGER NOT NULL, weight_ns INTEGER NOT NULL,
  state INTEGER NOT NULL, holder_id INTEGER REFERENCES raw_thread);

-- Why a thread that calls CUDA was not doing so, sampled while the whole process was outside CUDA.
CREATE VIEW thread_states AS
SELECT
  r.time_ns AS time_ns, -- When the sample was taken. A row of host_samples at the same time has the stack.
  r.weight_ns AS weight_ns, -- How much time the sample stands for.
  CASE r.state WHEN 0 THEN 'running' WHEN 1 THEN 'gil' WHEN 2 THEN 'gc' WHEN 3 THEN 'lock' WHEN 4 THEN 'file' WHEN 5 THEN 'socket' WHEN 6 THEN 'sleep' WHEN 7 THEN 'child' END AS state, -- running, or waiting for a core; gil; gc, its own or another thread's; or blocked on a lock, file, socket (or pipe), sleep or child.
  h.tid AS holder_tid, -- While it waits for the GIL or a lock: the thread that holds the GIL, whose stack is in host_samples.
  t.tid AS tid, -- The sampled thread.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_thread_state r
LEFT JOIN raw_thread t ON t.id = r.thread_id
LEFT JOIN raw_thread h ON h.id = r.holder_id
LEFT JOIN raw_process p ON p.id = t.process_id;

CREATE TABLE raw_core_wait (
  thread_id INTEGER NOT NULL REFERENCES raw_thread, start_ns INTEGER NOT NULL, duration_ns INTEGER,
  waited_ns INTEGER NOT NULL, cores INTEGER, quota_millicores INTEGER, threads INTEGER);

-- Stretches of about 50 ms in which a thread that calls CUDA was ready to run but had no core for 1 ms or more.
CREATE VIEW core_waits AS
SELECT
  r.start_ns AS start_ns, -- The start of the stretch.
  r.start_ns + r.duration_ns AS end_ns, -- Its end.
  r.waited_ns AS waited_ns, -- The time without a core, including that under a quota.
  r.cores AS cores, -- How many cores the thread may run on.
  r.quota_millicores / 1000.0 AS quota_cores, -- The cgroup's quota, if it has one.
  r.threads AS threads, -- How many threads the process has.
  t.tid AS tid, -- The thread.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_core_wait r
LEFT JOIN raw_thread t ON t.id = r.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id;
