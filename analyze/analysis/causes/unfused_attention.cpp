// The attention matrix is written out: a product, a softmax and a product.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool is_softmax(const KernelFacts& kernel) { return kernel.has(kSoftmax); }

// What a fused kernel takes for the work of a product, as a share of that product's time. It has no
// tensor-core path for float32 that is quicker than plain products, and skips nothing of them.
double share_when_fused(const KernelFacts& product) {
  if (product.data_type == "float32") return kFusedOverFloat32;
  if (product.data_type == "tf32") return kFusedOverTf32;
  return product.is_misaligned ? kFusedOverMisaligned : kFusedOverHalf;
}

// The recent kernels of one stream.
class AttentionFinder {
 public:
  // Returns the kernels of an attention that has just ended, or nothing.
  std::vector<Index> add(Index index, const KernelFacts& kernel) {
    if (kernel.has(kAuxiliary) && !recent_.empty() && recent_.back().second == Role::kProduct) return {};
    const bool is_between = kernel.role == Role::kElementwise || kernel.role == Role::kLayoutChange;
    if (is_softmax(kernel) && products_left_ == 0) {
      products_left_ = kernel.has(kGradient) ? 2 : 1;
      if (!keep_from_product(products_left_)) return restart();
    } else if (kernel.role != Role::kProduct && !is_between) {
      return restart();
    }
    recent_.emplace_back(index, kernel.role);
    if (recent_.size() > kMostKernelsInAttention) {
      products_left_ = 0;
      recent_.erase(recent_.begin());
    }
    if (kernel.role != Role::kProduct || products_left_ == 0 || --products_left_ > 0) return {};
    std::vector<Index> attention;
    for (const auto& entry : std::exchange(recent_, {})) attention.push_back(entry.first);
    return attention;
  }

 private:
  bool keep_from_product(int nth_last) {
    const auto first = std::find_if(recent_.rbegin(), recent_.rend(), [&](const auto& entry) {
      return entry.second == Role::kProduct && --nth_last == 0;
    });
    if (first == recent_.rend()) return false;
    recent_.erase(recent_.begin(), first.base() - 1);
    return true;
  }

  std::vector<Index> restart() {
    recent_.clear();
    products_left_ = 0;
    return {};
  }

  std::vector<std::pair<Index, Role>> recent_;
  int products_left_ = 0;  // above 0 once the softmax has run
};

std::optional<Candidate> find_unfused_attention(const ProcessAnalysis& analysis) {
  if (analysis.time_of(is_softmax) == 0) return {};
  std::vector<AttentionFinder> streams(analysis.process.streams.size());
  FasterWork work(analysis);
  int64_t count = 0;
  Time between = 0;
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    if (!operation.is_kernel()) return;
    const std::vector<Index> attention = streams[operation.stream].add(index, analysis.facts.of(operation));
    for (const Index kernel : attention) {
      const KernelFacts facts = analysis.facts_of(kernel);
      work.add(kernel, facts.role == Role::kProduct ? share_when_fused(facts) : 0);
      between += facts.role == Role::kProduct ? 0 : analysis.process.operations[kernel].duration();
    }
    count += attention.empty() ? 0 : 1;
  });
  if (work.empty()) return {};

  Candidate candidate =
      work.candidate({.title = fmt::format("Attention writes out its whole matrix {}{}",
                                           counted(count, "time"), analysis.per_step(count)),
                      .evidence = fmt::format(
                          "product, softmax, product: {}, {} of it spent on the matrix between the products",
                          work.time_taken(), format_share(share_of(between, work.total()))),
                      .assumption = "nothing else needs the attention weights",
                      .reason = "its attention writes out the whole matrix instead of running fused"},
                     {"unfused_attention"});
  candidate.finding.count = count;
  return candidate;
}

}  // namespace

Cause unfused_attention_cause() {
  return {.name = "unfused_attention",
          .in_process = find_unfused_attention,
          .precedes = {"no_tensor_cores", "misaligned_shapes", "unfused_kernels"},
          .checks = "attention",
          .needs_roles = true};
}

}  // namespace gpuinject::analyze
