#include "analyze/model/names/plain_label.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "analyze/model/names/name_words.h"
#include "analyze/model/names/short_names.h"

namespace gpuinject::analyze {
namespace {

using Fields = std::vector<std::string_view>;

constexpr std::string_view kDigits = "0123456789";

Fields fields_of(std::string_view name) {
  Fields fields;
  while (!name.empty()) {
    const size_t end = std::min(name.find('_'), name.size());
    if (end > 0) fields.push_back(name.substr(0, end));
    name.remove_prefix(std::min(end + 1, name.size()));
  }
  return fields;
}

std::string joined(const Fields& fields) {
  std::string text;
  for (const std::string_view field : fields) text.append(text.empty() ? "" : "_").append(field);
  return text;
}

// The fields are the collective and then, in an order that depends on the version, its algorithm and type.
std::string nccl_label(const Fields& fields) {
  std::string label = "nccl " + std::string(fields[1]);
  if (fields[1].find("Reduce") == std::string_view::npos) return label;  // the others move plain bytes
  for (const std::string_view field : fields) {
    if (const DataType type = data_type_named(field); type.rank) return label + '<' + type.name.data() + '>';
  }
  return label;
}

bool is_tuning_field(std::string_view field) {
  const std::string_view stem = field.substr(0, field.find_first_of(kDigits));
  if (stem.size() < field.size()) {
    return stem == "stage" || stem == "warpsize" || stem == "warpgroupsize" || stem == "tensor" ||
           stem == "g" || stem == "aligna" || stem == "alignc" || stem == "cgasize" || field == "5x";
  }
  return field == "kernel" || field == "execute" || field == "xmma" || field == "cublas" ||
         field == "cudnn" || field == "infer" || field == "train" || field == "optimized";
}

std::string without_tuning(Fields fields) {
  std::erase_if(fields, is_tuning_field);
  for (std::string_view& field : fields) {
    if (field.starts_with("tilesize")) field.remove_prefix(std::string_view("tilesize").size());
  }
  // Types of inputs, outputs and sums are often the same: tf32f32_tf32f32.
  fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
  return joined(fields);
}

// In a mangled name each identifier follows its length.
std::string mangled_label(std::string_view name) {
  constexpr size_t kIdentifiersShown = 3;
  Fields telling;
  size_t at = name.find_first_of(kDigits);
  while (at != std::string_view::npos && telling.size() < kIdentifiersShown) {
    size_t length = 0;
    at = std::from_chars(name.data() + at, name.data() + name.size(), length).ptr - name.data();
    if (length > 2 && length <= name.size() - at && name[at] != '_' && name[at] != 'E') {
      const std::vector<std::string> words = words_of(name.substr(at, length));
      if (!std::all_of(words.begin(), words.end(), is_noise_word)) telling.push_back(name.substr(at, length));
      at += length;
    } else if (length <= 2) {
      at += length;
    }
    at = name.find_first_of(kDigits, at);
  }
  return telling.empty() ? std::string(name) : joined(telling);
}

}  // namespace

std::string plain_label(std::string_view name) {
  if (name.starts_with("_Z")) return mangled_label(name);
  Fields fields = fields_of(name);
  if (fields.size() > 1 && (fields[0] == "ncclKernel" || fields[0] == "ncclDevKernel"))
    return nccl_label(fields);
  if (fields.size() > 3 && fields[0] == "cutlass") {
    const bool names_architecture = fields[1].find_first_not_of(kDigits) == std::string_view::npos;
    fields.erase(fields.begin(), fields.begin() + (names_architecture ? 2 : 1));
    if (name.size() <= kLongestShortName) return joined(fields);
  }
  return name.size() > kLongestShortName ? without_tuning(fields) : std::string(name);
}

}  // namespace gpuinject::analyze
