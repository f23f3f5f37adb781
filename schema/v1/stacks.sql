-- Call stacks for format 1. Each frame and each stack is stored once, already resolved, so that a trace
-- shows its lines on any machine.

CREATE TABLE raw_module (id INTEGER PRIMARY KEY, path TEXT NOT NULL, build_id TEXT);

CREATE TABLE raw_frame (
  id INTEGER PRIMARY KEY, language TEXT NOT NULL, module_id INTEGER REFERENCES raw_module, address INTEGER,
  function TEXT, file TEXT, line INTEGER, source_line TEXT, inlined INTEGER NOT NULL DEFAULT 0);

-- A stack is its innermost frame and the stack of that frame's caller, which has a lower id.
CREATE TABLE raw_stack (
  id INTEGER PRIMARY KEY, caller_id INTEGER REFERENCES raw_stack, frame_id INTEGER NOT NULL REFERENCES raw_frame);

-- To record: 'gpuanalyze run' takes call stacks, unless it is given --stacks off.
CREATE TABLE raw_call_stack (
  thread_id INTEGER NOT NULL REFERENCES raw_thread, correlation_id INTEGER NOT NULL,
  stack_id INTEGER NOT NULL REFERENCES raw_stack, weight INTEGER NOT NULL);

-- To record: 'gpuanalyze run' samples Python programs between their CUDA calls, unless it is given --stacks off.
CREATE TABLE raw_host_sample (
  thread_id INTEGER NOT NULL REFERENCES raw_thread, time_ns INTEGER NOT NULL,
  stack_id INTEGER NOT NULL REFERENCES raw_stack, weight_ns INTEGER NOT NULL);

-- One row for each frame of each stack.
CREATE VIEW stacks AS
WITH RECURSIVE walk (stack_id, depth, node_id, caller_id, frame_id) AS (
  SELECT id, 0, id, caller_id, frame_id FROM raw_stack
  WHERE id IN (SELECT stack_id FROM raw_call_stack UNION SELECT stack_id FROM raw_host_sample
               UNION SELECT stack_id FROM raw_origin)
  UNION ALL
  SELECT walk.stack_id, walk.depth + 1, s.id, s.caller_id, s.frame_id
  FROM walk JOIN raw_stack s ON s.id = walk.caller_id AND s.id < walk.node_id)
SELECT
  walk.stack_id AS stack_id, -- Joins call_stacks, host_samples and origins.
  walk.depth AS depth, -- 0 for the innermost frame.
  f.language AS language, -- native, python or jit.
  f.function AS function, -- The function's name, demangled.
  f.file AS file, -- The source file, where it is known.
  f.line AS line, -- The line in that file.
  f.source_line AS source_line, -- The text of that line when the program ran.
  f.inlined AS inlined, -- 1 if the compiler inlined this function into the next frame.
  m.path AS module, -- The program or library that holds the code.
  m.build_id AS build_id, -- That module's build id, in hexadecimal.
  f.address AS address -- The offset of the code in that module.
FROM walk
JOIN raw_frame f ON f.id = walk.frame_id
LEFT JOIN raw_module m ON m.id = f.module_id;

-- The calls whose stacks were sampled.
CREATE VIEW call_stacks AS
SELECT
  c.correlation_id AS correlation_id, -- Joins api_calls within one process.
  c.stack_id AS stack_id, -- Joins stacks.
  c.weight AS weight, -- How many calls this sample stands for; 1 where every call was sampled. 0 marks the call before a long gap.
  t.tid AS tid, -- The calling thread.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes.
FROM raw_call_stack c
LEFT JOIN raw_thread t ON t.id = c.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id;

-- What a thread was running while it was outside CUDA.
CREATE VIEW host_samples AS
SELECT
  s.time_ns AS time_ns, -- When the sample was taken.
  s.weight_ns AS weight_ns, -- How much time the sample stands for.
  s.stack_id AS stack_id, -- Joins stacks.
  t.tid AS tid, -- The sampled thread.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes.
FROM raw_host_sample s
LEFT JOIN raw_thread t ON t.id = s.thread_id
LEFT JOIN raw_process p ON p.id = t.process_id;
