CREATE TABLE raw_origin (
  id INTEGER PRIMARY KEY, operator_id INTEGER REFERENCES raw_string, backward_id INTEGER REFERENCES raw_string,
  module_id INTEGER REFERENCES raw_string, shapes_id INTEGER REFERENCES raw_string,
  arguments_id INTEGER REFERENCES raw_string, ranges_id INTEGER REFERENCES raw_string,
  stack_id INTEGER REFERENCES raw_stack, message_bytes INTEGER, communicator INTEGER, ranks INTEGER);

-- Where GPU work and tensors come from, in the program's own terms.
CREATE VIEW origins AS
SELECT
  r.id AS origin_id, -- Joins call_origins, graph_nodes and tensors.
  (SELECT text FROM raw_string WHERE id = r.operator_id) AS operator, -- PyTorch's innermost operator, or XLA's HLO instruction.
  (SELECT text FROM raw_string WHERE id = r.backward_id) AS backward, -- In a backward pass, its autograd node. The module and the stack are then those of the forward pass.
  (SELECT text FROM raw_string WHERE id = r.module_id) AS module, -- The path of the nn.Module, or JAX's name scopes.
  (SELECT text FROM raw_string WHERE id = r.shapes_id) AS shapes, -- The input tensors, such as bf16[8192,768] bf16[768,3072].
  (SELECT text FROM raw_string WHERE id = r.arguments_id) AS arguments, -- The other inputs of a convolution or of attention, with semicolons between them.
  (SELECT text FROM raw_string WHERE id = r.ranges_id) AS ranges, -- For a graph's node, the NVTX ranges that were open at its capture, a line each, the outermost first.
  r.stack_id AS stack_id, -- Joins stacks.
  r.message_bytes AS message_bytes, -- The size of a collective's message. For a gather or a scatter it is one rank's part.
  r.communicator AS communicator, -- A number that all ranks of the collective share.
  r.ranks AS ranks -- How many ranks those are.
FROM raw_origin r;

-- To record: 'gpuanalyze run' records them for PyTorch, JAX and NCCL, unless it is given --operators off.
CREATE TABLE raw_call_origin (
  process_id INTEGER NOT NULL REFERENCES raw_process, time_ns INTEGER, correlation_id INTEGER NOT NULL,
  origin_id INTEGER NOT NULL REFERENCES raw_origin);

-- The launches whose origin was recorded. PyTorch's are sampled; work_origins has them carried to all the others.
CREATE VIEW call_origins AS
SELECT
  r.time_ns AS time_ns, -- When it was recorded.
  r.correlation_id AS correlation_id, -- Joins kernels and api_calls, within one process.
  r.origin_id AS origin_id, -- Joins origins.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_call_origin r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- To record: 'gpuanalyze run' follows each CUDA graph from its capture, unless it is given --operators off or --graphs whole.
CREATE TABLE raw_graph_node (
  process_id INTEGER NOT NULL REFERENCES raw_process, time_ns INTEGER NOT NULL, graph INTEGER NOT NULL,
  graph_node INTEGER, origin_id INTEGER REFERENCES raw_origin);

-- Where the nodes of executable graphs were captured. An update gives a node a later row.
CREATE VIEW graph_nodes AS
SELECT
  r.time_ns AS time_ns, -- The row holds for launches from this time on.
  r.graph AS graph, -- With graph_node, joins kernels, memcpys and memsets, within one process.
  r.graph_node AS graph_node, -- The node. NULL marks the graph's destruction.
  r.origin_id AS origin_id, -- Joins origins.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_graph_node r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- To record: 'gpuanalyze run --tensors' records them for PyTorch.
CREATE TABLE raw_tensor (
  process_id INTEGER NOT NULL REFERENCES raw_process, time_ns INTEGER NOT NULL, device INTEGER NOT NULL,
  address INTEGER, bytes INTEGER NOT NULL, allocated_bytes INTEGER NOT NULL, reserved_bytes INTEGER NOT NULL,
  origin_id INTEGER REFERENCES raw_origin);

-- What PyTorch's caching allocator handed out and took back, until Python began to shut down.
CREATE VIEW tensors AS
SELECT
  r.time_ns AS time_ns, -- When.
  r.device AS device, -- The GPU's number in its process.
  r.address AS address, -- The block. NULL for a request that failed for lack of memory, which is recorded also without --tensors.
  r.bytes AS bytes, -- Its size; negative where it is given back.
  r.allocated_bytes AS allocated_bytes, -- What all tensors on that GPU hold afterwards.
  r.reserved_bytes AS reserved_bytes, -- What the allocator has taken from CUDA.
  r.origin_id AS origin_id, -- Joins origins.
  p.pid AS pid, -- The process.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_tensor r
LEFT JOIN raw_process p ON p.id = r.process_id;
