#include "inject/origins/torch_library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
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
constexpr size_t kForwardThreadAt = 304;
constexpr size_t kValueBytes = 16;

template <class Value>
Value member(const void* object, size_t offset) {
  Value value;
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(object) + offset, sizeof value);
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
      bind_symbol(library, "_ZN2at14RecordFunction15currentThreadIdEv", torch.this_thread_) &&
      bind_symbol(library, "_ZTVN3c1010TensorImplE", torch.plain_tensor_methods_) &&
      bind_symbol(library, "_ZN2at4impl19tensor_has_dispatchERKNS_6TensorE", torch.is_python_subclass_) &&
      bind_symbol(library, "_ZNK3c1010TensorImpl16sym_sizes_customEv", torch.symbolic_sizes_) &&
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

TorchLibrary::Sequence TorchLibrary::sequence_of_operator(const TorchCall& call) const {
  return {this_thread_(), member<int64_t>(&call, kSequenceNumberAt)};
}

TorchLibrary::Sequence TorchLibrary::sequence_of_node(const TorchCall& call) {
  return {member<uint64_t>(&call, kForwardThreadAt), member<int64_t>(&call, kSequenceNumberAt)};
}

// PyTorch's own inputSizes throws for nested tensors and for those that torch.compile traces with, and runs
// Python for a subclass. Its exceptions cannot be caught here, since the tracer has its own C++ runtime.
std::optional<std::span<const int64_t>> TorchLibrary::sizes_of(const char* tensor) const {
  constexpr size_t kWordsBeforeMethods = 2;
  const auto* implementation = member<const void*>(tensor, 0);
  if (member<const void*>(implementation, 0) != plain_tensor_methods_ + kWordsBeforeMethods ||
      is_python_subclass_(tensor))
    return std::nullopt;
  const Sizes found = symbolic_sizes_(implementation);
  const std::span sizes(found.first, found.count);
  // A symbol is stored as a negative number.
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) return std::nullopt;
  return sizes;
}

void TorchLibrary::describe_inputs(const TorchCall& call, schema::Origin& origin) const {
  const std::vector<std::string> types = input_types_(call);
  const auto [values, count] = member<std::pair<const char*, size_t>>(&call, kInputsAt);
  if (types.size() != count) return;
  const bool needs_arguments = schema::needs_arguments(origin.operator_name);
  for (size_t index = 0; index < count; ++index) {
    const std::string& type = types[index];
    const char* value = values + index * kValueBytes;
    if (schema::is_element_type(type)) {
      const auto sizes = sizes_of(value);
      if (!sizes) return void(origin.shapes = origin.arguments = "");
      schema::add_shape(type, *sizes, origin.shapes);
    }
    // Only PyTorch's own operators are known to have no tensors in their lists.
    const bool is_list = type == "GenericList" && origin.operator_name.starts_with("aten::");
    if (!needs_arguments || (type != "Int" && type != "Bool" && !is_list)) continue;
    if (!origin.arguments.empty()) origin.arguments += ';';
    origin.arguments += value_text_(value, false);
  }
}

}  // namespace gpuinject::inject
