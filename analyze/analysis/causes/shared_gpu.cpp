// Several ranks run on one GPU, which gives them turns.
#include <fmt/core.h>

#include <map>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

struct Tenant {
  const ProcessAnalysis* analysis = nullptr;
  Interval active{kForever, -kForever};
  Time work = 0;
};

// Without an identifier, equal device numbers in two processes prove nothing.
std::map<Index, std::vector<Tenant>> tenants_by_gpu(std::span<const ProcessAnalysis* const> analyses) {
  std::map<Index, std::vector<Tenant>> gpus;
  for (const ProcessAnalysis* analysis : analyses) {
    std::vector<Tenant> own(analysis->trace.gpus.size(), {analysis});
    analysis->for_each_operation([&](Index, const Operation& operation) {
      if (!operation.is_kernel()) return;
      Tenant& tenant = own[analysis->process.streams[operation.stream].gpu];
      tenant.active = {std::min(tenant.active.start, operation.start),
                       std::max(tenant.active.end, operation.end)};
      tenant.work += operation.duration();
    });
    for (Index gpu = 0; gpu < own.size(); ++gpu) {
      if (analysis->matters(own[gpu].work) && !analysis->trace.gpus[gpu].properties.uuid.empty())
        gpus[gpu].push_back(own[gpu]);
    }
  }
  return gpus;
}

std::optional<Candidate> find_shared_gpu(const Job& job) {
  if (job.analyses().size() < 2) return {};
  std::optional<Candidate> worst;
  for (auto& [gpu, tenants] : tenants_by_gpu(job.analyses())) {
    std::sort(tenants.begin(), tenants.end(),
              [](const Tenant& left, const Tenant& right) { return left.work > right.work; });
    const Tenant& main = tenants[0];
    Finding finding{.count = 1, .process = main.analysis->index};
    std::string names = main.analysis->process.label();
    for (const Tenant& other : std::span(tenants).subspan(1)) {
      const Interval shared{std::max(main.active.start, other.active.start),
                            std::min(main.active.end, other.active.end)};
      if (shared.length() <= 0) continue;
      constexpr int64_t kNamesListed = 4;
      if (++finding.count <= kNamesListed + 1)
        names += finding.count <= kNamesListed ? ", " + other.analysis->process.label() : ", …";
      finding.concerned += static_cast<Time>(static_cast<double>(other.work) *
                                             share_of(shared.length(), other.active.length()));
      finding.instance = shared;
    }
    if (finding.count < 2 || (worst && worst->finding.concerned >= finding.concerned)) continue;
    const Gpu& device = main.analysis->trace.gpus[gpu];
    finding.concerned = std::min(finding.concerned, main.analysis->wall);
    finding.title = fmt::format("{} processes share one GPU and take turns on it", finding.count);
    finding.evidence = fmt::format("{} all run on GPU {}{}", names, device.properties.device,
                                   device.host.empty() ? "" : " of " + device.host);
    finding.advice =
        "give each rank its own GPU: select the device by the local rank, before any other CUDA call";
    finding.verdict = Verdict::kGpuBound;
    finding.reason = fmt::format("{} processes share it", finding.count);
    worst = Candidate{.finding = std::move(finding)};
  }
  return worst;
}

}  // namespace

Cause shared_gpu_cause() {
  return {.name = "shared_gpu", .in_job = find_shared_gpu, .explains = {"late_rank", "uneven_ranks"}};
}

}  // namespace gpuinject::analyze
