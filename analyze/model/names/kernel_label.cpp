// Libraries wrap an operation in layers of templates. The label comes from descending through the layers
// whose names only describe wrapping, to the first name that says something.
#include "analyze/model/names/kernel_label.h"

#include <algorithm>
#include <span>

#include "analyze/model/names/name_tree.h"
#include "analyze/model/names/name_words.h"
#include "analyze/model/names/plain_label.h"

namespace gpuinject::analyze {
namespace {

using Trees = std::span<const NameTree>;
using Words = std::vector<std::string>;

struct Type {
  std::string name;
  DataType::Rank rank = DataType::kNone;
};

struct Operation {
  std::string name;
  Type type;
  bool specific = false;  // false for a wrapper with nothing better inside
};

bool is_literal(std::string_view text) { return text[0] >= '0' && text[0] <= '9'; }

Type type_in(Trees trees) {
  Type best;
  for (const NameTree& tree : trees) {
    for (const NamePart& part : tree) {
      const DataType named = data_type_named(part.text);
      Type type = named.rank ? Type{std::string(named.name), named.rank} : type_in(part.arguments);
      if (type.rank && (part.text == "complex" || part.text == "Complex")) type.name.insert(0, "complex ");
      if (part.text == "OpaqueType" && !part.arguments.empty()) {
        const std::string_view size = part.arguments[0].back().text;
        type = {std::string(size.substr(0, size.find('u'))) + " B", DataType::kFloat};
      }
      if (type.rank > best.rank) best = std::move(type);
      if (best.rank == DataType::kFloat) return best;
    }
  }
  return best;
}

// The function or class that a name is about: for a lambda, the one that it is written in.
size_t subject_of(const NameTree& tree) {
  size_t at = tree.size() - 1;
  while (at > 0 && (tree[at].text == "lambda" || tree[at].text == "operator")) --at;
  return at;
}

bool only_wraps(const Words& words) {
  return std::all_of(words.begin(), words.end(),
                     [](const std::string& word) { return is_noise_word(word) || is_wrapper_word(word); });
}

std::string without_noise(std::string_view identifier) {
  Words words = words_of(identifier);
  if (std::erase_if(words, is_noise_word) == 0 && identifier[0] != '_') return std::string(identifier);
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : "_") + word;
  return text;
}

bool is_plumbing(const NameTree& tree) {
  const std::string_view subject = tree[subject_of(tree)].text;
  if (is_literal(subject) || data_type_named(subject).rank || subject == "complex") return true;
  if (tree.back().text == "lambda") return false;
  return std::any_of(tree.begin(), tree.end(), [](const NamePart& part) {
    Words words = words_of(part.text);
    std::erase_if(words, [](const std::string& word) { return is_noise_word(word) || is_literal(word); });
    return !words.empty() && is_plumbing_word(words.back());
  });
}

// The outermost scope is the library's name, so it does not count.
std::string telling_scope(const NameTree& tree, size_t subject) {
  for (size_t at = subject; at-- > 1;) {
    if (!is_version_scope(tree[at].text) && !only_wraps(words_of(tree[at].text))) {
      return without_noise(tree[at].text);
    }
  }
  return {};
}

Operation operation_of(const NameTree& tree);

Operation operation_among(Trees trees) {
  Operation best;
  for (const NameTree& tree : trees) {
    if (is_plumbing(tree)) continue;
    Operation operation = operation_of(tree);
    if (operation.specific) return operation;
    if (best.name.empty()) best = std::move(operation);
  }
  return best;
}

// A class or function outside any namespace is the user's own, and says more than the algorithm that runs it.
std::string with_user_code(std::string algorithm, Trees arguments) {
  for (const NameTree& argument : arguments) {
    if (subject_of(argument) > 0 || is_plumbing(argument)) continue;
    if (const Operation own = operation_of(argument); own.specific) return algorithm + ' ' + own.name;
  }
  return algorithm;
}

Operation operation_of(const NameTree& tree) {
  const size_t at = subject_of(tree);
  const NamePart& subject = tree[at];
  const Words words = words_of(subject.text);
  Type type = type_in(subject.arguments);
  if (!type.rank) type = type_in(tree.back().parameters);

  if (!only_wraps(words)) {
    if (at == 0) return {std::string(subject.text), type, true};
    return {with_user_code(without_noise(subject.text), subject.arguments), type, true};
  }
  if (std::string scope = telling_scope(tree, at); !scope.empty()) {
    return {with_user_code(scope, subject.arguments), type, true};
  }
  Operation inner = operation_among(subject.arguments);
  if (inner.name.empty()) return {without_noise(subject.text), type, at == 0 && subject.arguments.empty()};
  // A functor has the type of the data, and the operation inside it that of the arithmetic.
  const bool inherits = !inner.type.rank && type.rank == DataType::kFloat;
  if (inherits || (type.rank && subject.text.ends_with("Functor"))) inner.type = type;
  if (words.size() == 2 && words[0] == "parallel") {
    inner.name.insert(0, "parallel_" + words[1] + ' ');
    if (inner.type.rank == DataType::kInteger) inner.type = {};  // that of the loop's index
  }
  return inner;
}

std::string with_details(const std::string& name, const std::string& first, const std::string& second = {}) {
  if (first.empty() && second.empty()) return name;
  return name + '<' + first + (first.empty() || second.empty() ? "" : ", ") + second + '>';
}

// Julia has no templates: the types, and a broadcast's function, are among the parameters.
std::string julia_label(const NamePart& kernel) {
  const auto named = [&](std::string_view text) {
    return std::find_if(kernel.parameters.begin(), kernel.parameters.end(),
                        [&](const NameTree& parameter) { return parameter.back().text == text; });
  };
  const auto array = named("CuDeviceArray");
  const auto broadcast = named("Broadcasted");
  const auto none = kernel.parameters.end();
  if (array == none && broadcast == none) return {};
  const Type type = type_in(array == none ? Trees(kernel.parameters) : Trees(array->back().arguments));
  if (broadcast == none || broadcast->back().arguments.size() < 3) {
    return with_details(std::string(kernel.text), type.name);
  }
  return with_details("broadcast " + std::string(broadcast->back().arguments[2].back().text), type.name);
}

// These two wrappers change what an operation costs.
std::string_view remark_on(std::string_view wrapper) {
  if (wrapper == "elementwise_kernel") return " (strided)";
  return wrapper == "multi_tensor_apply_kernel" ? " (multi-tensor)" : "";
}

std::string template_label(const NameTree& tree) {
  const size_t at = subject_of(tree);
  const NamePart& kernel = tree[at];
  const Operation inner = operation_among(kernel.arguments);
  const Type type = inner.type.rank && inner.specific ? inner.type : type_in(kernel.arguments);
  std::string name(kernel.text);

  const Words words = words_of(kernel.text);
  const bool elementwise = std::find(words.begin(), words.end(), "elementwise") != words.end();
  if (at > 0 && elementwise && !only_wraps(words) && inner.specific)
    return with_details(inner.name, type.name);
  if ((at > 0 || elementwise) && only_wraps(words)) {
    if (std::string scope = telling_scope(tree, at); !scope.empty()) {
      if (inner.name.starts_with(scope)) return with_details(inner.name, type.name);
      name = scope;
    } else if (!inner.name.empty()) {
      const Operation whole = operation_of(tree);
      return with_details(plain_label(whole.name), whole.type.name).append(remark_on(kernel.text));
    } else if (at > 0 && without_noise(kernel.text).size() < std::string_view("reduce_").size()) {
      name.insert(0, std::string(tree[0].text) + "::");
    }
  }
  return with_details(plain_label(name), inner.specific ? inner.name : "", type.name);
}

// Names from compilers other than C++'s are free text, which must not be taken apart.
bool is_cpp_name(std::string_view name) {
  return name.find("::") != std::string_view::npos || name.ends_with(')') || name.ends_with('>');
}

}  // namespace

std::string kernel_label(std::string_view name) {
  const NameTree tree = is_cpp_name(name) ? parse_name(name) : NameTree{};
  if (tree.empty()) return plain_label(name);
  if (std::string label = julia_label(tree.back()); !label.empty()) return label;
  return template_label(tree);
}

}  // namespace gpuinject::analyze
