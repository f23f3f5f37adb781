-- The small tables that records refer to.

-- name: record_count
SELECT (SELECT coalesce(max(rowid), 0) FROM raw_call) + (SELECT coalesce(max(rowid), 0) FROM raw_call_run)
  + (SELECT coalesce(max(rowid), 0) FROM raw_kernel) + (SELECT coalesce(max(rowid), 0) FROM raw_memcpy)
  + (SELECT coalesce(max(rowid), 0) FROM raw_sync) + (SELECT coalesce(max(rowid), 0) FROM raw_range);

-- name: processes
SELECT id, pid, parent_pid, host, command, rank, run_id, source, driver_version, cupti_version, start_ns, end_ns,
  ending, complete
FROM raw_process ORDER BY rank, id;

-- name: devices
SELECT process_id, device, name, uuid, compute_major, compute_minor, multiprocessors, memory_bytes,
  memory_bytes_per_second, max_warps_per_sm, max_blocks_per_sm, registers_per_sm, shared_bytes_per_sm
FROM raw_device;

-- name: threads
SELECT id, process_id, tid, name FROM raw_thread ORDER BY tid;

-- name: streams
SELECT s.id, c.process_id, s.stream, c.context, c.device, s.kind, s.name
FROM raw_stream s JOIN raw_context c ON c.id = s.context_id
ORDER BY c.device, c.context, s.stream;

-- name: sites
SELECT s.id, s.thread_id, n.text, s.result FROM raw_site s JOIN raw_string n ON n.id = s.name_id ORDER BY n.text, s.result;

-- name: kernel_names
SELECT id, name, mangled_name FROM raw_kernel_name ORDER BY name;

-- name: configs
SELECT id, name_id, grid_x, grid_y, grid_z, block_x, block_y, block_z, cluster_x, cluster_y, cluster_z, registers,
  static_shared_bytes, dynamic_shared_bytes, local_bytes
FROM raw_launch_config;

-- name: labels
SELECT l.id, l.thread_id, l.kind, n.text, d.text
FROM raw_label l JOIN raw_string n ON n.id = l.name_id LEFT JOIN raw_string d ON d.id = l.domain_id;

-- name: frames
SELECT f.id, f.language, m.path, m.build_id, f.address, f.function, f.file, f.line, f.source_line, f.inlined
FROM raw_frame f LEFT JOIN raw_module m ON m.id = f.module_id;

-- name: stacks
SELECT id, caller_id, frame_id FROM raw_stack ORDER BY id;

-- name: origins
SELECT id, (SELECT text FROM raw_string WHERE id = operator_id), (SELECT text FROM raw_string WHERE id = backward_id),
  (SELECT text FROM raw_string WHERE id = module_id), (SELECT text FROM raw_string WHERE id = shapes_id),
  (SELECT text FROM raw_string WHERE id = arguments_id), (SELECT text FROM raw_string WHERE id = ranges_id),
  message_bytes, communicator, ranks, stack_id
FROM raw_origin;

-- name: graph_nodes
SELECT process_id, graph, graph_node, time_ns, origin_id FROM raw_graph_node WHERE graph_node IS NOT NULL ORDER BY time_ns;

-- name: exit_statuses
SELECT process_id, CAST(value AS INTEGER) FROM raw_fact WHERE kind = 'exit' AND name = 'status';

-- name: exit_signals
SELECT process_id, CAST(value AS INTEGER) FROM raw_fact WHERE kind = 'exit' AND name = 'signal';

-- name: sampling_graphs
SELECT process_id FROM raw_fact WHERE kind = 'variable' AND name = 'GPUINJECT_GRAPHS' AND value = 'sampled';

-- name: losses
SELECT process_id, kind, detail, count, start_ns, end_ns FROM raw_loss;

-- name: captures
SELECT process_id, start_ns, end_ns FROM raw_capture ORDER BY start_ns;

-- name: notes
SELECT process_id, code, message FROM raw_note;

-- name: untraced_calls
SELECT process_id, name FROM raw_fact WHERE kind = 'untraced_call';

-- name: green_contexts
SELECT process_id, CAST(name AS INTEGER), CAST(value AS INTEGER) FROM raw_fact WHERE kind = 'green_context';

-- name: tracer_costs
SELECT process_id, start_ns, end_ns, kind, name, count, total_ns FROM raw_tracer_cost WHERE count > 0 AND total_ns >= 0;
