#include "analyze/model/collective_names.h"

#include <algorithm>
#include <span>

#include "analyze/model/names/name_tree.h"
#include "schema/words.h"

namespace gpuinject::analyze {
namespace {

// Whole words, or their beginnings, so that "small_reduce" is no "all_reduce".
constexpr std::string_view kCollectiveWords[] = {" nccl",         " rccl",           " msccl",
                                                 " nvshmem",      " rocshmem",       " multimem ",
                                                 " all reduce ",  " allreduce ",     " all gather ",
                                                 " allgather ",   " all to all",     " alltoall",
                                                 " all all ",     " reducescatter ", " reduce scatter ",
                                                 " quickreduce ", " quick reduce ",  " cross device reduce "};
// Tokens go to their experts and back in kernels with such names as attention's "combine" has too, so these
// count only in a library for expert parallelism.
constexpr std::string_view kExpertWords[] = {" dispatch ", " combine ", " notify ", " barrier "};
constexpr std::string_view kExpertLibraries[] = {" ep ",        " deepep ",    " pplx",     " a a ",
                                                 " intranode ", " internode ", " moe comm "};
// torch.compile names a kernel after the operators that feed it. The others only prepare an exchange.
constexpr std::string_view kLocalWords[] = {" triton poi ", " triton red ", " triton per ", " triton tem ",
                                            " triton for ", " layout ",     " prepare "};

}  // namespace

bool is_collective(std::string_view kernel) {
  std::string function;
  for (const NamePart& part : parse_name(kernel)) function.append(part.text).append(" ");
  const std::string words = schema::spaced_words(function);
  const auto has_any = [&](std::span<const std::string_view> choices) {
    return std::ranges::any_of(choices,
                               [&](std::string_view word) { return words.find(word) != std::string::npos; });
  };
  // Those of pplx-kernels are in no namespace.
  const bool moves_tokens = (has_any(kExpertWords) && has_any(kExpertLibraries)) ||
                            function == "dispatchKernel " || function == "combineKernel ";
  return (has_any(kCollectiveWords) || moves_tokens) && !has_any(kLocalWords);
}

}  // namespace gpuinject::analyze
