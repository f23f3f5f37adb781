// Reads one GPU's hardware counters at a fixed interval, with CUPTI's PM sampling.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inject/cupti/library.h"
#include "schema/records.h"

struct CUpti_PmSampling_Object;
struct CUpti_Profiler_Host_Object;

namespace gpuinject::inject {

// Never destroyed: the driver takes the counters back when the process ends. Its functions throw CannotTrace.
class CounterSampler {
 public:
  CounterSampler(const Cupti& cupti, uint32_t device);

  // The samples since the last call that start before `until_unix_ns`, with times on the records' clock.
  std::vector<schema::CounterSample> collect(int64_t until_unix_ns);

 private:
  template <class Parameters>
  CUptiResult attempt(const char* function, Parameters& parameters) const;
  template <class Parameters>
  Parameters call(const char* function, Parameters parameters) const;
  void check(const char* function, CUptiResult result) const;
  std::vector<uint8_t> configuration_for(const char* chip);
  std::vector<uint8_t> choose_metrics(const char* chip);
  void evaluate(size_t index, int64_t until_unix_ns, std::vector<schema::CounterSample>& samples);

  const Cupti& cupti_;
  const uint32_t device_;
  CUpti_PmSampling_Object* sampler_ = nullptr;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  std::vector<const char*> metrics_;
  std::vector<size_t> units_;           // of each metric
  std::vector<uint8_t> configuration_;  // CUPTI keeps a pointer to it
  std::vector<uint8_t> image_;
};

}  // namespace gpuinject::inject
