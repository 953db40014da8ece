#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "base/runtime.hpp"
#include "base/types.hpp"

namespace graphreg {

struct FreeAligned {
  void operator()(void* memory) const;
};
void* allocate_aligned(std::size_t bytes);

// A fixed-size array for bulk data. Unlike std::vector it is not zeroed, so that its pages are
// first touched by the threads that fill it, and a large one gets huge pages.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(Offset size)
      : data_(static_cast<T*>(allocate_aligned(std::size_t(size) * sizeof(T)))), size_(size) {}
  Buffer(Offset size, T value) : Buffer(size) { std::fill(begin(), end(), value); }
  Buffer(Offset size, T value, Runtime& runtime) : Buffer(size) {
    runtime.for_ranges(size, (1 << 18) / sizeof(T), [&](Offset first, Offset last, int) {
      std::fill(begin() + first, begin() + last, value);
    });
  }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  Offset size() const { return size_; }
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  T& operator[](Offset i) { return data()[i]; }
  const T& operator[](Offset i) const { return data()[i]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

 private:
  std::unique_ptr<T, FreeAligned> data_;
  Offset size_ = 0;
};

}  // namespace graphreg
