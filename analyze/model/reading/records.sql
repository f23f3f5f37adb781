-- The large tables. visit() hands each row to C++: see row_visitor.h.

-- name: calls
SELECT visit(site_id, start_ns, duration_ns, correlation_id) FROM raw_call;

-- name: call_runs
SELECT visit(site_id, start_ns, duration_ns, correlation_id, calls) FROM raw_call_run;

-- name: kernels
SELECT visit(stream_id, start_ns, duration_ns, correlation_id, graph, graph_node, config_id) FROM raw_kernel;

-- name: copies
SELECT visit(stream_id, start_ns, duration_ns, correlation_id, graph, graph_node, bytes, direction, src_kind, dst_kind)
FROM raw_memcpy;

-- name: memsets
SELECT visit(stream_id, start_ns, duration_ns, correlation_id, graph, graph_node, bytes, memory_kind) FROM raw_memset;

-- name: graph_runs
SELECT visit(stream_id, start_ns, duration_ns, correlation_id, graph, graph) FROM raw_graph_run;

-- name: graph_launches
SELECT visit(process_id, correlation_id, graph, is_whole) FROM (
  SELECT c.process_id, w.correlation_id, min(w.graph) AS graph, w.is_whole
  FROM (SELECT stream_id, correlation_id, graph, duration_ns, 0 AS is_whole FROM raw_kernel
        UNION ALL SELECT stream_id, correlation_id, graph, duration_ns, 0 FROM raw_memcpy
        UNION ALL SELECT stream_id, correlation_id, graph, duration_ns, 0 FROM raw_memset
        UNION ALL SELECT stream_id, correlation_id, graph, duration_ns, 1 FROM raw_graph_run) w
  JOIN raw_stream s ON s.id = w.stream_id JOIN raw_context c ON c.id = s.context_id
  WHERE w.graph NOT NULL AND w.duration_ns NOT NULL AND w.correlation_id NOT NULL
  GROUP BY 1, 2, 4);

-- name: syncs
SELECT visit(stream_id, start_ns, duration_ns, correlation_id, kind, event, event_sync_id) FROM raw_sync;

-- name: event_records
SELECT visit(stream_id, correlation_id, event, event_sync_id) FROM raw_event_record;

-- name: allocations
SELECT visit(process_id, time_ns, correlation_id, address, bytes, device, memory_kind, is_free, pool_address)
FROM raw_allocation WHERE time_ns IS NOT NULL;

-- name: tensors
SELECT visit(process_id, time_ns, address, bytes, allocated_bytes, reserved_bytes, origin_id, device) FROM raw_tensor;

-- name: call_origins
SELECT visit(process_id, correlation_id, origin_id) FROM raw_call_origin;

-- name: ranges
SELECT visit(label_id, start_ns, duration_ns) FROM raw_range;

-- name: overheads
SELECT visit(thread_id, start_ns, duration_ns, kind)
FROM (SELECT thread_id, start_ns, duration_ns, kind FROM raw_overhead
      UNION ALL
      SELECT thread_id, start_ns, duration_ns, 2 /* compiler */ FROM raw_jit WHERE operation = 'compile')
WHERE duration_ns IS NOT NULL;

-- name: unified_memory
SELECT visit(process_id, start_ns, coalesce(duration_ns, 0), coalesce(amount, 0), kind)
FROM raw_unified_memory WHERE start_ns IS NOT NULL;

-- name: stack_samples
SELECT visit(thread_id, correlation_id, stack_id, weight) FROM raw_call_stack;

-- name: host_samples
SELECT visit(thread_id, time_ns, stack_id, weight_ns) FROM raw_host_sample;

-- name: host_functions
SELECT visit(stream_id, start_ns, duration_ns, correlation_id) FROM raw_host_function;

-- name: counter_samples
SELECT visit(process_id, start_ns, duration_ns, device, dram_read, dram_write, instructions, tensor_cores, l2, l1, float64,
             special_functions, warps)
FROM raw_counter_sample;

-- name: gpu_states
SELECT visit(process_id, device, time_ns, sm_mhz, max_sm_mhz, memory_mhz, power_mw, power_limit_mw, default_power_limit_mw,
             celsius, reasons)
FROM raw_gpu_state;

-- name: thread_states
SELECT visit(thread_id, time_ns, weight_ns, state, holder_id) FROM raw_thread_state;

-- name: core_waits
SELECT visit(thread_id, start_ns, duration_ns, waited_ns, cores, quota_millicores, threads) FROM raw_core_wait;
