#include "analyze/sources/other_formats.h"

namespace gpuinject::analyze {
namespace {

constexpr std::string_view kXplaneAdvice =
    "is from the profiler of JAX or TensorFlow (XPlane), which gpuanalyze does not read. Open it in XProf, "
    "or "
    "trace the program with `gpuanalyze run`.";
constexpr std::string_view kRocprofAdvice =
    "is from AMD's rocprof, which gpuanalyze does not read. It reads torch.profiler's traces of AMD GPUs.";
constexpr std::string_view kPerfettoAdvice =
    "is a trace in Perfetto's binary format, as rocprof and others write it, which gpuanalyze does not read. "
    "Open it in Perfetto.";

}  // namespace

std::string_view format_starting_with(std::string_view path, std::string_view start) {
  const auto holds = [&](std::string_view text) { return start.find(text) != std::string_view::npos; };
  if (path.ends_with(".gz")) path.remove_suffix(3);
  // The first field of an XSpace is a plane, whose name follows a few bytes of lengths and ids.
  constexpr size_t kLatestPlaneName = 24;
  const bool names_plane =
      start.starts_with('\n') && start.find('"') > kLatestPlaneName &&
      (start.find("/host:") < kLatestPlaneName || start.find("/device:") < kLatestPlaneName);
  if (names_plane || path.ends_with(".xplane.pb")) return kXplaneAdvice;
  if (path.ends_with(".pftrace") || path.ends_with(".perfetto-trace")) return kPerfettoAdvice;
  start = start.substr(0, start.find('\n'));
  const bool is_table = !start.starts_with('{') && !start.starts_with('[');
  const bool has_rocprof_columns = (holds("KernelName") && holds("gpu-id")) ||
                                   (holds("Kernel_Name") && (holds("Agent_Id") || holds("GPU_ID"))) ||
                                   holds("TotalDurationNs");
  return is_table && has_rocprof_columns ? kRocprofAdvice : "";
}

std::string_view json_format_with(std::string_view name) {
  if (name.starts_with("/device:") || name.starts_with("/host:")) return kXplaneAdvice;
  const bool of_rocprof = name == "rocprofilersdktool" || name == "CPU HIP API" || name == "CPU HSA API";
  return of_rocprof ? kRocprofAdvice : "";
}

std::string_view database_format_with(std::string_view table) {
  return table.starts_with("rocpd_") || table == "HIP" || table == "HSA" ? kRocprofAdvice : "";
}

}  // namespace gpuinject::analyze
