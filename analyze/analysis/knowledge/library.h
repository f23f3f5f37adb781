// How a file in this folder describes a library. To teach a new one, add NAME.inc and a line in
// libraries.cpp.
//
// A `Patterns` is shell patterns with spaces between them, any of which may match.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gpuinject::analyze {

using Patterns = std::string_view;
bool matches(Patterns patterns, std::string_view text);

enum class Role : uint8_t {
  kOther,
  kProduct,
  kConvolution,
  kAttention,
  kElementwise,
  kReduction,
  kNormalisation,
  kLayoutChange,
  kSort,
  kSparse,
  kCommunication,
};

// What a cause needs to know of a kernel beyond its role.
enum KernelMark : uint16_t {
  kOneOperator = 1 << 0,  // a framework runs it for a single operator, so a compiler could fuse it
  kOnlyMoves = 1 << 1,    // it copies, converts or fills, and computes nothing
  kManyTensors = 1 << 2,  // one operator over a list of tensors
  kSoftmax = 1 << 3,
  kGradient = 1 << 4,
  kForConvolution = 1 << 5,  // it rearranges or transforms a convolution's data
  kAuxiliary = 1 << 6,       // it serves the product beside it, and no tensor core could do its work
  kConvertsSparse = 1 << 7,
  kMultipliesSparse = 1 << 8,
  kChannelsFirst = 1 << 9,  // it copies a tensor whose channels are last, and so makes that layout slow
  kEndsProduct = 1 << 10,   // it follows a product's kernel for some shapes only
};

struct KernelRule {
  Patterns function;  // with its scopes, and without template arguments and parameters
  Role role{};
  uint16_t marks = 0;
  std::string_view with;  // text that the whole name must have too
};

// What the host is doing under a frame or inside a range.
enum Activity : uint32_t {
  kAwaitsBatch = 1 << 0,
  kLoadsBatch = 1 << 1,
  kStartsWorkers = 1 << 2,
  kCompiles = 1 << 3,
  kTunes = 1 << 4,
  kInterprets = 1 << 5,  // it traces or dispatches operators that a compiled function would hold
  kRunsModule = 1 << 6,  // of a range: one call of a function that XLA compiled
  kRunsCompiled = 1 << 7,
  kInOptimizer = 1 << 8,
  kInBackward = 1 << 9,
  kInCollective = 1 << 10,
  kSharesGradients = 1 << 11,
  kGenerates = 1 << 12,
  kStagesCopy = 1 << 13,
  kSaves = 1 << 14,
  kAwaitsWork = 1 << 15,
  // The rest are about a single frame. The waits count only for the innermost.
  kOnlyWraps = 1 << 16,  // it is no place to show
  kWaitsForLock = 1 << 17,
  kWaitsForSocket = 1 << 18,
  kSleeps = 1 << 19,
  kMayBlock = 1 << 20,  // a thread that is seen to wait for a lock on this line waits for one of its own
  kServes = 1 << 21,    // a thread that waits here waits for clients
};
using Activities = uint32_t;
// A frame with one of these tells by itself where the time goes.
inline constexpr Activities kNamesItsWork = kAwaitsBatch | kCompiles | kTunes | kInOptimizer | kInCollective;

struct FrameRule {
  Patterns file;  // the end of its path, or of its module's for native code
  Patterns function;
  Activities activities = 0;
  Patterns line = "*";  // its text, for calls into code that has no frames
};

struct RangeRule {
  Patterns name;
  Activities activities = 0;
};

struct Advice {
  std::string_view topic;  // a root, or a root, a dot and a case of it
  std::string_view text;
};

struct Library {
  std::string_view name;
  Patterns files;     // the ends of the paths of its frames
  Patterns wrappers;  // kernels that only run their first template argument
  std::vector<KernelRule> kernels;
  std::vector<FrameRule> frames;
  std::vector<RangeRule> ranges;
  std::vector<Advice> advice;
};

// The first rule that fits counts, so a library comes before those that it builds on.
std::span<const Library> libraries();

}  // namespace gpuinject::analyze
