#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "analyze/base/big_memory.h"

namespace gpuinject::analyze {

// A vector for anything with an element for each record. It grows without copying and spills to disk.
template <class Element>
class BigVector {
  static_assert(std::is_trivially_copyable_v<Element>);

 public:
  using value_type = Element;

  BigVector() = default;
  explicit BigVector(size_t size, const Element& value = {}) { resize(size, value); }
  BigVector(const BigVector& other) { append(other.begin(), other.end()); }
  BigVector(BigVector&& other) noexcept
      : block_(std::move(other.block_)), size_(std::exchange(other.size_, 0)) {}
  BigVector& operator=(BigVector other) noexcept {
    block_ = std::move(other.block_);
    size_ = other.size_;
    return *this;
  }
  ~BigVector() = default;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Element* begin() { return static_cast<Element*>(block_.data()); }
  Element* end() { return begin() + size_; }
  const Element* begin() const { return static_cast<const Element*>(block_.data()); }
  const Element* end() const { return begin() + size_; }
  Element& operator[](size_t index) { return begin()[index]; }
  const Element& operator[](size_t index) const { return begin()[index]; }
  Element& back() { return end()[-1]; }
  const Element& back() const { return end()[-1]; }
  const Element& front() const { return *begin(); }

  void reserve(size_t size) { block_.grow(size * kElementBytes); }
  void push_back(Element element) {
    make_room(1);
    begin()[size_++] = element;
  }
  void append(const Element* first, const Element* last) {
    make_room(last - first);
    std::copy(first, last, end());
    size_ += last - first;
  }
  void resize(size_t size, const Element& value = {}) {
    reserve(size);
    if (size > size_) std::fill(end(), begin() + size, value);
    size_ = size;
  }
  void clear() { size_ = 0; }

 private:
  static constexpr size_t kElementBytes =
      sizeof(Element);  // NOLINT(bugprone-sizeof-expression): may be a pointer

  void make_room(size_t more) {
    constexpr size_t kLeastGrowth = 16;
    if ((size_ + more) * kElementBytes > block_.size()) reserve(size_ + more + size_ / 2 + kLeastGrowth);
  }

  BigBlock block_;
  size_t size_ = 0;
};

// Merges two sorted neighbours. Only the part in which they overlap is moved, through `spare`.
template <class Element, class Less>
void merge_neighbours(Element* first, Element* middle, Element* last, Less less, BigVector<Element>& spare) {
  first = std::upper_bound(first, middle, *middle, less);
  last = std::lower_bound(middle, last, middle[-1], less);
  spare.clear();
  spare.append(first, middle);
  for (const Element* left = spare.begin(); left != spare.end();) {
    *first++ = middle != last && less(*middle, *left) ? *middle++ : *left++;
  }
}

// A stable merge sort that takes about one pass over records, which come as a few sorted runs with a little
// disorder in each. std::sort takes many times as long on those.
template <class Element, class Less>
void sort_nearly_sorted(BigVector<Element>& elements, Less less) {
  constexpr ptrdiff_t kLongestInsertion = 16;
  BigVector<Element> spare;
  BigVector<ptrdiff_t> runs;  // where each run that is not merged yet begins
  size_t finished_runs = 0;
  for (Element* next = elements.begin(); next != elements.end();) {
    Element* const run = next;
    for (++next; next != elements.end(); ++next) {
      if (!less(*next, next[-1])) continue;
      if (next - run > kLongestInsertion && less(*next, next[-kLongestInsertion])) break;
      std::rotate(std::upper_bound(next - std::min(next - run, kLongestInsertion), next, *next, less), next,
                  next + 1);
    }
    runs.push_back(run - elements.begin());
    // Merging as a binary counter carries keeps the merges balanced.
    for (size_t count = ++finished_runs; runs.size() > 1 && (count % 2 == 0 || next == elements.end());
         count /= 2) {
      merge_neighbours(elements.begin() + runs[runs.size() - 2], elements.begin() + runs.back(), next, less,
                       spare);
      runs.resize(runs.size() - 1);
    }
  }
}

}  // namespace gpuinject::analyze
