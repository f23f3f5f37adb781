// Several ranks run on one GPU, which gives them turns.
#include <fmt/core.h>

#include <map>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

struct Tenant {
  const Subject* subject = nullptr;
  Interval active{kForever, -kForever};
  Time work = 0;
};

// Without an identifier, equal device numbers in two processes prove nothing.
std::map<Index, std::vector<Tenant>> tenants_by_gpu(std::span<const Subject* const> subjects) {
  std::map<Index, std::vector<Tenant>> gpus;
  for (const Subject* subject : subjects) {
    std::vector<Tenant> own(subject->trace.gpus.size(), {subject});
    subject->for_each_operation([&](Index, const Operation& operation) {
      if (!operation.is_kernel()) return;
      Tenant& tenant = own[subject->process.streams[operation.stream].gpu];
      tenant.active = {std::min(tenant.active.start, operation.start),
                       std::max(tenant.active.end, operation.end)};
      tenant.work += operation.duration();
    });
    for (Index gpu = 0; gpu < own.size(); ++gpu) {
      if (subject->matters(own[gpu].work) && !subject->trace.gpus[gpu].properties.uuid.empty())
        gpus[gpu].push_back(own[gpu]);
    }
  }
  return gpus;
}

}  // namespace

std::optional<Suspect> find_shared_gpu(std::span<const Subject* const> subjects) {
  if (subjects.size() < 2) return {};
  std::optional<Suspect> worst;
  for (auto& [gpu, tenants] : tenants_by_gpu(subjects)) {
    std::sort(tenants.begin(), tenants.end(),
              [](const Tenant& left, const Tenant& right) { return left.work > right.work; });
    const Tenant& main = tenants[0];
    Finding finding{.count = 1, .process = main.subject->index};
    std::string names = main.subject->process.label();
    for (const Tenant& other : std::span(tenants).subspan(1)) {
      const Interval shared{std::max(main.active.start, other.active.start),
                            std::min(main.active.end, other.active.end)};
      if (shared.length() <= 0) continue;
      constexpr int64_t kNamesListed = 4;
      if (++finding.count <= kNamesListed + 1)
        names += finding.count <= kNamesListed ? ", " + other.subject->process.label() : ", …";
      finding.concerned += static_cast<Time>(static_cast<double>(other.work) *
                                             share_of(shared.length(), other.active.length()));
      finding.instance = shared;
    }
    if (finding.count < 2 || (worst && worst->finding.concerned >= finding.concerned)) continue;
    const Gpu& device = main.subject->trace.gpus[gpu];
    finding.concerned = std::min(finding.concerned, main.subject->wall);
    finding.title = fmt::format("{} processes share one GPU and take turns on it", finding.count);
    finding.evidence = fmt::format("{} all run on GPU {}{}", names, device.properties.device,
                                   device.host.empty() ? "" : " of " + device.host);
    finding.advice =
        "give each rank its own GPU: select the device by the local rank, before any other CUDA call";
    finding.verdict = Verdict::kGpuBound;
    finding.reason = fmt::format("{} processes share it", finding.count);
    worst = Suspect{.finding = std::move(finding), .explains = {"late_rank"}};
  }
  return worst;
}

}  // namespace gpuinject::analyze
