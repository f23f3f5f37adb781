-- To record: run with --counters.
CREATE TABLE raw_counter_sample (
  process_id INTEGER NOT NULL REFERENCES raw_process, device INTEGER NOT NULL, start_ns INTEGER NOT NULL,
  duration_ns INTEGER, dram_read INTEGER, dram_write INTEGER, instructions INTEGER, tensor_cores INTEGER, l2 INTEGER,
  l1 INTEGER, float64 INTEGER, special_functions INTEGER, warps INTEGER);

-- The hardware counters of a whole GPU, whoever uses it. Each is a share of its peak, from 0 to 1, or NULL if the chip cannot collect it with the others.
CREATE VIEW gpu_counters AS
SELECT
  r.start_ns AS start_ns, -- The start of the sample.
  r.start_ns + r.duration_ns AS end_ns, -- Its end.
  r.duration_ns AS duration_ns, -- Its length. Idle samples in a row are joined.
  r.dram_read / 1000.0 AS dram_read, -- Reads of device memory.
  r.dram_write / 1000.0 AS dram_write, -- Writes to it. The two share one peak.
  r.instructions / 1000.0 AS instructions, -- Instructions issued.
  r.tensor_cores / 1000.0 AS tensor_cores, -- Cycles in which the tensor cores work.
  r.l2 / 1000.0 AS l2, -- Sectors that the L2 cache serves.
  r.l1 / 1000.0 AS l1, -- Accesses to the L1 cache and to shared memory.
  r.float64 / 1000.0 AS float64, -- Cycles in which the float64 units work.
  r.special_functions / 1000.0 AS special_functions, -- Instructions such as exp, sin and conversions.
  r.warps / 1000.0 AS warps, -- Resident warps: the occupancy that is achieved.
  r.device AS device, -- The GPU's number in its process.
  p.pid AS pid, -- The process that read them.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_counter_sample r
LEFT JOIN raw_process p ON p.id = r.process_id;

-- To record: the driver's libnvidia-ml.so.1 must be there, and --clocks on.
CREATE TABLE raw_gpu_state (
  process_id INTEGER NOT NULL REFERENCES raw_process, device INTEGER NOT NULL, time_ns INTEGER NOT NULL,
  sm_mhz INTEGER, max_sm_mhz INTEGER, memory_mhz INTEGER, power_mw INTEGER, power_limit_mw INTEGER,
  default_power_limit_mw INTEGER, celsius INTEGER, reasons INTEGER);

-- A GPU's clocks and power: read ten times a second, and stored twice a second or when the clock changes.
CREATE VIEW gpu_clocks AS
SELECT
  r.time_ns AS time_ns, -- When they were read.
  r.sm_mhz AS sm_mhz, -- The multiprocessors' clock.
  r.max_sm_mhz AS max_sm_mhz, -- The highest that it can be.
  r.memory_mhz AS memory_mhz, -- The memory's clock.
  r.power_mw / 1000.0 AS watts, -- The power drawn. Recent GPUs average it over a second.
  r.power_limit_mw / 1000.0 AS limit_watts, -- The limit in force.
  r.default_power_limit_mw / 1000.0 AS default_limit_watts, -- The limit that the GPU came with.
  r.celsius AS celsius, -- The chip's temperature.
  r.reasons AS reasons, -- NVML's bits for why the clock is low: 1 idle, 2 a setting, 4 the power limit, 8 a hardware slowdown, 32 and 64 heat, 128 the power supply.
  r.device AS device, -- The GPU's number in its process.
  p.pid AS pid, -- The process that read them.
  p.id AS process_id -- Joins processes; unlike pid, it is unique across hosts.
FROM raw_gpu_state r
LEFT JOIN raw_process p ON p.id = r.process_id;
