// CUPTI's PM sampling, for a GPU that always reads memory at nine tenths of its peak.
// STANDIN_COUNTERS is the result that cuptiPmSamplingSetConfig gives.
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "tests/standin/activity.h"

using namespace standin;

namespace {

constexpr uint8_t kConfigurationMark = 42;

struct Image {
  uint64_t start = 0;
  size_t count = 0;
};

size_t metrics_added = 0;
const uint8_t* configuration = nullptr;
uint64_t interval = 0;
uint64_t decoded_until = 0;
size_t capacity = 0;
bool metrics_library_is_gone = false;

Image read_image(const uint8_t* bytes) {
  Image image;
  std::memcpy(&image, bytes, sizeof image);
  return image;
}

}  // namespace

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params*) { return CUPTI_SUCCESS; }
CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params*) { return CUPTI_SUCCESS; }
CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params*) { return CUPTI_SUCCESS; }
CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params*) { return CUPTI_SUCCESS; }

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* chip) {
  chip->pChipName = "GH100";
  return CUPTI_SUCCESS;
}

// As on real chips, one name is unknown, and not all the others fit into one pass.
CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* metrics) {
  metrics_added = metrics->numMetrics;
  return std::strstr(metrics->ppMetricNames[metrics_added - 1], "tpc__warps") != nullptr
             ? CUPTI_ERROR_INVALID_METRIC_NAME
             : CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* passes) {
  constexpr size_t kMostInOnePass = 7;
  passes->numOfPasses = metrics_added > kMostInOnePass ? 2 : 1;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params* size) {
  size->configImageSize = 1;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* image) {
  *image->pConfigImage = kConfigurationMark;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* settings) {
  configuration = settings->pConfig;
  interval = settings->samplingInterval;
  const char* refusal = std::getenv("STANDIN_COUNTERS");
  return refusal != nullptr ? static_cast<CUptiResult>(std::strtol(refusal, nullptr, 10)) : CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* size) {
  capacity = size->maxSamples;
  size->counterDataSize = sizeof(Image);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params* image) {
  std::memset(image->pCounterData, 0, sizeof(Image));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params*) {
  decoded_until = now();
  return CUPTI_SUCCESS;
}

// As measured: the samples that do not fit into the image are lost.
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* decoded) {
  if (*configuration != kConfigurationMark) broken_rule("CUPTI keeps its pointer to the configuration");
  const size_t count = (now() - decoded_until) / interval;
  const Image image{decoded_until, std::min(count, capacity)};
  std::memcpy(decoded->pCounterDataImage, &image, sizeof image);
  decoded_until += count * interval;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* info) {
  info->numCompletedSamples = read_image(info->pCounterDataImage).count;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* sample) {
  sample->startTimestamp = read_image(sample->pCounterDataImage).start + sample->sampleIndex * interval;
  sample->endTimestamp = sample->startTimestamp + interval;
  return CUPTI_SUCCESS;
}

// As measured: the library behind this is loaded late, and crashes once its statics are destroyed.
CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* values) {
  static std::once_flag once;
  std::call_once(once, [] { std::atexit([] { metrics_library_is_gone = true; }); });
  if (metrics_library_is_gone) broken_rule("metrics cannot be evaluated after their library's destructors");
  for (size_t index = 0; index < values->numMetrics; ++index)
    values->pMetricValues[index] =
        std::strstr(values->ppMetricNames[index], "dram__read") != nullptr ? 90 : 1;
  return CUPTI_SUCCESS;
}
