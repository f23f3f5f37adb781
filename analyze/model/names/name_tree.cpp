#include "analyze/model/names/name_tree.h"

#include <algorithm>

namespace gpuinject::analyze {
namespace {

constexpr int kDeepestNesting = 32;

bool is_qualifier(std::string_view word) {
  return word == "const" || word == "volatile" || word == "restrict" || word == "__restrict";
}

bool begins_longer_type(std::string_view text) {
  return text == "signed" || text == "unsigned" || text.ends_with("long");
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  NameTree tree(int depth) {
    NameTree parts;
    bool in_scope = false;
    while (!at_end() && peek() != ',' && peek() != '>' && peek() != ')') {
      if (take("::")) {
        in_scope = true;
      } else if (take("(anonymous namespace)::") || take("<unnamed>::")) {
        if (!in_scope) parts.clear();
        in_scope = true;
      } else if (take("{lambda") || take("[lambda")) {
        parts.push_back(lambda(depth));
        in_scope = false;
      } else if (is_name_character(peek())) {
        add_word(parts, in_scope);
        in_scope = false;
      } else {
        punctuation(parts, depth);
      }
    }
    return parts;
  }

 private:
  bool at_end() const { return at_ >= text_.size(); }
  char peek() const { return text_[at_]; }

  bool take(std::string_view expected) {
    if (at_end() || peek() != expected[0] || !text_.substr(at_).starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }

  void add_word(NameTree& parts, bool in_scope) {
    const size_t start = at_;
    while (!at_end() && is_name_character(peek())) ++at_;
    const std::string_view word = text_.substr(start, at_ - start);
    if (is_qualifier(word)) return;
    if (word == "operator") skip_operator_symbol();
    if (!in_scope && parts.size() == 1 && begins_longer_type(parts[0].text) && is_builtin_tail(word)) {
      parts[0].text = {parts[0].text.data(), static_cast<size_t>(text_.data() + at_ - parts[0].text.data())};
      return;
    }
    if (!in_scope) parts.clear();  // what came before was a return type
    parts.push_back({word});
  }

  static bool is_builtin_tail(std::string_view word) {
    return word == "int" || word == "char" || word == "short" || word == "long" || word == "double";
  }

  void skip_operator_symbol() {
    if (take("()") || take(" ()") || take("[]")) return;
    at_ = std::min(text_.find_first_not_of("<>=!+-*/%&|^~", at_), text_.size());
  }

  NamePart lambda(int depth) {
    NamePart part{"lambda"};
    if (take("(")) part.parameters = list(depth);
    at_ = std::min(text_.find_first_of("}]", at_), text_.size() - 1) + 1;
    return part;
  }

  void punctuation(NameTree& parts, int depth) {
    if (take("&(")) {
      std::vector<NameTree> function = list(depth);
      if (parts.empty() && !function.empty()) parts = std::move(function[0]);
      return;
    }
    const char mark = text_[at_++];
    if (mark == '[' || mark == '{' || (parts.empty() && (mark == '(' || mark == '<'))) {
      skip_brackets();
    } else if (mark == '<') {
      parts.back().arguments = list(depth);
    } else if (mark == '(') {
      parts.back().parameters = list(depth);
    }
  }

  // Both of these start after an opening bracket and end after its partner.
  std::vector<NameTree> list(int depth) {
    std::vector<NameTree> items;
    if (depth >= kDeepestNesting) {
      skip_brackets();
      return items;
    }
    do {
      if (NameTree item = tree(depth + 1); !item.empty()) items.push_back(std::move(item));
    } while (take(","));
    if (!at_end()) ++at_;
    return items;
  }

  void skip_brackets() {
    for (int open = 1; open > 0 && !at_end(); ++at_) {
      if (std::string_view("<([{").find(peek()) != std::string_view::npos) ++open;
      if (std::string_view(">)]}").find(peek()) != std::string_view::npos) --open;
    }
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

bool is_name_character(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' ||
         byte == '$' || byte >= 0x80;
}

NameTree parse_name(std::string_view name) { return Parser(name).tree(0); }

}  // namespace gpuinject::analyze
