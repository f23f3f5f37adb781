#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "analyze/support/big_memory.h"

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

  void reserve(size_t size) { block_.grow(size * sizeof(Element)); }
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
  void make_room(size_t more) {
    constexpr size_t kLeastGrowth = 16;
    if ((size_ + more) * sizeof(Element) > block_.size()) reserve(size_ + more + size_ / 2 + kLeastGrowth);
  }

  BigBlock block_;
  size_t size_ = 0;
};

// Records are stored nearly in order, where an insertion sort takes one pass. It gives way to std::sort when
// the order turns out worse than that.
template <class Element, class Less>
void sort_nearly_sorted(BigVector<Element>& elements, Less less) {
  constexpr ptrdiff_t kMovesPerElement = 8;
  constexpr ptrdiff_t kSpareMoves = 1 << 16;
  ptrdiff_t moves = 0;
  for (Element* next = elements.begin(); next != elements.end(); ++next) {
    if (next == elements.begin() || !less(*next, next[-1])) continue;
    const Element moving = *next;
    Element* place = next;
    for (; place != elements.begin() && less(moving, place[-1]); --place) *place = place[-1];
    *place = moving;
    moves += next - place;
    if (moves > kMovesPerElement * (next - elements.begin()) + kSpareMoves) {
      return std::sort(elements.begin(), elements.end(), less);
    }
  }
}

}  // namespace gpuinject::analyze
