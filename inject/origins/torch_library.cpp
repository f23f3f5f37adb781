#include "inject/origins/torch_library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "schema/environment.h"

namespace gpuinject::inject {
namespace {

// ATen/record_function.h declares the same members in all these versions of PyTorch 2.
constexpr int kOldestMinor = 7;
constexpr int kNewestMinor = 16;
constexpr size_t kSequenceNumberAt = 200;
constexpr size_t kInputsAt = 208;
constexpr size_t kValueBytes = 16;

template <class Value>
Value member(const TorchCall& call, size_t offset) {
  Value value;
  std::memcpy(static_cast<void*>(&value), reinterpret_cast<const char*>(&call) + offset, sizeof value);
  return value;
}

template <class Function>
bool bind_symbol(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

// Such as "2.11.0+cu130". A wheel has version.py beside lib/; conda and LibTorch have only the headers there.
std::string version_beside(const std::filesystem::path& library) {
  constexpr std::pair<const char*, std::string_view> kPlaces[] = {
      {"version.py", "__version__ = "},
      {"include/torch/headeronly/version.h", "#define TORCH_VERSION "},
      {"include/torch/csrc/api/include/torch/version.h", "#define TORCH_VERSION "}};
  for (const auto& [file, mark] : kPlaces) {
    const std::string text = schema::read_small_file(library.parent_path() / ".." / file);
    const size_t start = text.find_first_of("0123456789", text.find(mark));
    if (start != std::string::npos) return text.substr(start, text.find_first_of("'\"", start) - start);
  }
  return "of unknown version";
}

bool is_known(const std::string& version) {
  const int64_t minor = version.starts_with("2.") ? std::strtol(version.c_str() + 2, nullptr, 10) : 0;
  return minor >= kOldestMinor && minor <= kNewestMinor;
}

}  // namespace

// at::RecordFunctionCallback.
struct TorchLibrary::Callback {
  Start start;
  End end;
  double share_sampled = 1;
  std::array<bool, 10> scopes{true, true};  // operators, and backward nodes
  bool needs_inputs = true;
  bool needs_outputs = false;
  bool needs_ids = false;
};

std::optional<TorchLibrary> TorchLibrary::find() {
  void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  TorchLibrary torch;
  // The names hold the parameters' types and the ABI of strings, so a change in either is noticed.
  const bool has_all =
      library != nullptr && bind_symbol(library, "_ZNK2at14RecordFunction4nameEv", torch.name_) &&
      bind_symbol(library, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", torch.add_callback_) &&
      bind_symbol(library, "_ZN2at14removeCallbackEm", torch.remove_callback_) &&
      bind_symbol(library, "_ZN5torch8profiler4impl10inputSizesERKN2at14RecordFunctionEb",
                  torch.input_sizes_) &&
      bind_symbol(library, "_ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE",
                  torch.input_types_) &&
      bind_symbol(library, "_ZN5torch8profiler4impl11ivalueToStrB5cxx11ERKN3c106IValueEb", torch.value_text_);
  dlerror();  // the program must not meet our failed look-ups
  if (library == nullptr) return std::nullopt;
  Dl_info file{};
  const std::string version =
      version_beside(dladdr(reinterpret_cast<void*>(torch.name_), &file) != 0 ? file.dli_fname : "");
  if (has_all && is_known(version)) return torch;
  throw std::runtime_error(
      fmt::format("operators, modules and shapes are not recorded, because this is PyTorch {} and the tracer "
                  "knows the usual "
                  "builds of 2.{} to 2.{}. Update gpuinject, or set GPUINJECT_OPERATORS=off.",
                  version, kOldestMinor, kNewestMinor));
}

uint64_t TorchLibrary::add_observer(Start start, End end) const { return add_callback_({start, end}); }

int64_t TorchLibrary::sequence_number(const TorchCall& call) {
  return member<int64_t>(call, kSequenceNumberAt);
}

void TorchLibrary::describe_inputs(const TorchCall& call, schema::Origin& origin) const {
  std::vector<std::string> types;
  std::vector<std::vector<int64_t>> sizes;
  try {
    sizes = input_sizes_(call, false);
    types = input_types_(call);
  } catch (const std::exception&) {
    return;  // a tensor that torch.compile traces with has symbols for sizes
  }
  const auto values = member<std::pair<const char*, size_t>>(call, kInputsAt);
  if (types.size() != values.second || sizes.size() != values.second) return;
  const bool needs_arguments = schema::needs_arguments(origin.operator_name);
  for (size_t index = 0; index < types.size(); ++index) {
    const std::string& type = types[index];
    if (schema::add_shape(type, sizes[index], origin.shapes) || !needs_arguments) continue;
    // Only PyTorch's own operators are known to have no tensors in their lists.
    const bool is_list = type == "GenericList" && origin.operator_name.starts_with("aten::");
    if (type != "Int" && type != "Bool" && !is_list) continue;
    if (!origin.arguments.empty()) origin.arguments += ';';
    origin.arguments += value_text_(values.first + index * kValueBytes, false);
  }
}

}  // namespace gpuinject::inject
