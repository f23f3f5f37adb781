#include "inject/hardware/counter_sampler.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "inject/support/clock.h"

// Each of these functions takes one struct that starts with its own size.
#define GPUINJECT_PARAMETERS(type, ...) \
  type { .structSize = type##_STRUCT_SIZE, __VA_ARGS__ }
#define GPUINJECT_SHARE(metric) metric ".avg.pct_of_peak_sustained_elapsed"

namespace gpuinject::inject {
namespace {

// Decoding a sample takes about 80 µs of one core, so a shorter interval would soon need all of it.
constexpr int64_t kIntervalNs = 250'000;
constexpr size_t kHardwareBufferBytes = size_t{64} << 20;
// Decoding drops the samples that do not fit, so an image holds those of several rounds. It takes about 30
// MB.
constexpr uint32_t kSamplesPerImage = 1024;

// Chips name some counters differently. A unit takes the first of its metrics that fits into one pass with
// those before it, and stays unknown if none does.
struct Metric {
  schema::GpuUnit unit;
  const char* name;
};
constexpr Metric kMetrics[] = {
    {schema::kDramRead, GPUINJECT_SHARE("dram__read_throughput")},
    {schema::kDramWrite, GPUINJECT_SHARE("dram__write_throughput")},
    {schema::kInstructions, GPUINJECT_SHARE("sm__inst_executed_realtime")},
    {schema::kTensorCores, GPUINJECT_SHARE("sm__pipe_tensor_cycles_active_realtime")},
    {schema::kL2, GPUINJECT_SHARE("lts__t_sectors")},
    {schema::kWarps, GPUINJECT_SHARE("tpc__warps_active_shader_cs_realtime")},
    {schema::kWarps, GPUINJECT_SHARE("sm__warps_active_realtime")},
    {schema::kL1, GPUINJECT_SHARE("l1tex__data_pipe_lsu_wavefronts")},
    {schema::kFloat64, GPUINJECT_SHARE("TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime")},
    {schema::kFloat64, GPUINJECT_SHARE("sm__pipe_fp64_cycles_active")},
    {schema::kSpecialFunctions, GPUINJECT_SHARE("sm__inst_executed_pipe_xu_realtime")},
};

[[noreturn]] void refuse(const std::string& reason) {
  throw CannotTrace("counters_unavailable", "hardware counters are missing, because " + reason);
}

std::string explain_refusal(CUptiResult result, const std::string& answer, const std::string& library) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return "the driver keeps them for root. An administrator can load the nvidia module with "
             "NVreg_RestrictProfilingToAdminUsers=0, or give the container CAP_SYS_ADMIN.";
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_INVALID_OPERATION:
    case CUPTI_ERROR_OLD_PROFILER_API_INITIALIZED:
    case CUPTI_ERROR_UNKNOWN:
      return fmt::format(
          "another tool or process seems to hold them ({}). One at a time can use a GPU's counters: end "
          "Nsight, or have an administrator run `dcgmi profile --pause`.",
          answer);
    default:
      return fmt::format(
          "{}. The GPU may be newer than {}, or be a MIG or virtual one: point GPUINJECT_CUPTI at a newer "
          "libcupti, or ask an administrator for a whole GPU.",
          answer, library);
  }
}

}  // namespace

template <class Parameters>
CUptiResult CounterSampler::attempt(const char* function, Parameters& parameters) const {
  void* address = dlsym(cupti_.handle, function);
  if (address == nullptr)
    refuse(
        fmt::format("{} is older than CUDA 12.6. Use a build of the program for a later CUDA.", cupti_.path));
  return reinterpret_cast<CUptiResult (*)(Parameters*)>(address)(&parameters);
}

template <class Parameters>
Parameters CounterSampler::call(const char* function, Parameters parameters) const {
  check(function, attempt(function, parameters));
  return parameters;
}

void CounterSampler::check(const char* function, CUptiResult result) const {
  if (result == CUPTI_SUCCESS) return;
  refuse(
      explain_refusal(result, fmt::format("{} answered {}", function, cupti_.describe(result)), cupti_.path));
}

// Empty unless the chip can collect all of `metrics_` in one pass. They must be added in one call for that.
std::vector<uint8_t> CounterSampler::configuration_for(const char* chip) {
  if (host_ != nullptr) {
    call("cuptiProfilerHostDeinitialize",
         GPUINJECT_PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = host_));
  }
  host_ = call("cuptiProfilerHostInitialize",
               GPUINJECT_PARAMETERS(CUpti_Profiler_Host_Initialize_Params,
                                    .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING, .pChipName = chip))
              .pHostObject;
  auto added = GPUINJECT_PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, .pHostObject = host_,
                                    .ppMetricNames = metrics_.data(), .numMetrics = metrics_.size());
  if (attempt("cuptiProfilerHostConfigAddMetrics", added) != CUPTI_SUCCESS) return {};
  std::vector<uint8_t> image(
      call("cuptiProfilerHostGetConfigImageSize",
           GPUINJECT_PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = host_))
          .configImageSize);
  call("cuptiProfilerHostGetConfigImage",
       GPUINJECT_PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = host_,
                            .configImageSize = image.size(), .pConfigImage = image.data()));
  const auto passes =
      call("cuptiProfilerHostGetNumOfPasses",
           GPUINJECT_PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params, .configImageSize = image.size(),
                                .pConfigImage = image.data()));
  return passes.numOfPasses == 1 ? image : std::vector<uint8_t>{};
}

std::vector<uint8_t> CounterSampler::choose_metrics(const char* chip) {
  for (const Metric& metric : kMetrics) {
    if (!units_.empty() && units_.back() == metric.unit) continue;
    metrics_.push_back(metric.name);
    if (configuration_for(chip).empty()) {
      metrics_.pop_back();
    } else {
      units_.push_back(metric.unit);
    }
  }
  if (metrics_.empty()) {
    refuse(fmt::format("{} knows none for the chip {}. Point GPUINJECT_CUPTI at a newer libcupti.",
                       cupti_.path, chip));
  }
  return configuration_for(chip);
}

CounterSampler::CounterSampler(const Cupti& cupti, uint32_t device) : cupti_(cupti), device_(device) {
  call("cuptiProfilerInitialize", GPUINJECT_PARAMETERS(CUpti_Profiler_Initialize_Params));
  const char* chip = call("cuptiDeviceGetChipName",
                          GPUINJECT_PARAMETERS(CUpti_Device_GetChipName_Params, .deviceIndex = device))
                         .pChipName;
  configuration_ = choose_metrics(chip);
  sampler_ = call("cuptiPmSamplingEnable",
                  GPUINJECT_PARAMETERS(CUpti_PmSampling_Enable_Params, .deviceIndex = device))
                 .pPmSamplingObject;
  // These chips count cycles, which last about a nanosecond.
  const bool has_timer = !std::string_view(chip).starts_with("TU") && std::string_view(chip) != "GA100";
  call("cuptiPmSamplingSetConfig",
       GPUINJECT_PARAMETERS(CUpti_PmSampling_SetConfig_Params, .pPmSamplingObject = sampler_,
                            .configSize = configuration_.size(), .pConfig = configuration_.data(),
                            .hardwareBufferSize = kHardwareBufferBytes, .samplingInterval = kIntervalNs,
                            .triggerMode = has_timer ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL
                                                     : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL));
  image_.resize(call("cuptiPmSamplingGetCounterDataSize",
                     GPUINJECT_PARAMETERS(CUpti_PmSampling_GetCounterDataSize_Params,
                                          .pPmSamplingObject = sampler_, .pMetricNames = metrics_.data(),
                                          .numMetrics = metrics_.size(), .maxSamples = kSamplesPerImage))
                    .counterDataSize);
  call("cuptiPmSamplingStart",
       GPUINJECT_PARAMETERS(CUpti_PmSampling_Start_Params, .pPmSamplingObject = sampler_));
}

void CounterSampler::evaluate(size_t index, int64_t until_unix_ns,
                              std::vector<schema::CounterSample>& samples) {
  const auto times =
      call("cuptiPmSamplingCounterDataGetSampleInfo",
           GPUINJECT_PARAMETERS(CUpti_PmSampling_CounterData_GetSampleInfo_Params,
                                .pPmSamplingObject = sampler_, .pCounterDataImage = image_.data(),
                                .counterDataImageSize = image_.size(), .sampleIndex = index));
  schema::CounterSample sample{
      .device = device_,
      .start_ns = static_cast<int64_t>(times.startTimestamp) + record_clock().to_unix_ns,
      .end_ns = static_cast<int64_t>(times.endTimestamp) + record_clock().to_unix_ns};
  if (sample.start_ns >= until_unix_ns) return;
  std::array<double, schema::kGpuUnits> percents{};
  call("cuptiProfilerHostEvaluateToGpuValues",
       GPUINJECT_PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = host_,
                            .pCounterDataImage = image_.data(), .counterDataImageSize = image_.size(),
                            .rangeIndex = index, .ppMetricNames = metrics_.data(),
                            .numMetrics = metrics_.size(), .pMetricValues = percents.data()));
  sample.per_mille.fill(schema::kUnknown);
  for (size_t metric = 0; metric < units_.size(); ++metric) {
    if (std::isfinite(percents[metric]))
      sample.per_mille[units_[metric]] = std::llround(10 * percents[metric]);
  }
  // An idle GPU would otherwise fill the trace.
  const bool is_idle = std::ranges::all_of(sample.per_mille, [](int64_t share) { return share <= 0; });
  if (is_idle && !samples.empty() && samples.back().per_mille == sample.per_mille) {
    samples.back().end_ns = sample.end_ns;
  } else {
    samples.push_back(sample);
  }
}

std::vector<schema::CounterSample> CounterSampler::collect(int64_t until_unix_ns) {
  std::vector<schema::CounterSample> samples;
  call(
      "cuptiPmSamplingCounterDataImageInitialize",
      GPUINJECT_PARAMETERS(CUpti_PmSampling_CounterDataImage_Initialize_Params, .pPmSamplingObject = sampler_,
                           .counterDataSize = image_.size(), .pCounterData = image_.data()));
  auto decoded =
      GPUINJECT_PARAMETERS(CUpti_PmSampling_DecodeData_Params, .pPmSamplingObject = sampler_,
                           .pCounterDataImage = image_.data(), .counterDataImageSize = image_.size());
  const CUptiResult result = attempt("cuptiPmSamplingDecodeData", decoded);
  // A full hardware buffer, as after the process was stopped for a while, only leaves a gap.
  if (result != CUPTI_ERROR_OUT_OF_MEMORY) check("cuptiPmSamplingDecodeData", result);
  const size_t count =
      call("cuptiPmSamplingGetCounterDataInfo",
           GPUINJECT_PARAMETERS(CUpti_PmSampling_GetCounterDataInfo_Params,
                                .pCounterDataImage = image_.data(), .counterDataImageSize = image_.size()))
          .numCompletedSamples;
  for (size_t index = 0; index < count; ++index) evaluate(index, until_unix_ns, samples);
  return samples;
}

}  // namespace gpuinject::inject
