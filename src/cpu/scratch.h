// The working memory of one thread.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#include "base/huge_pages.h"
#include "cpu/kernels/kernel_set.h"

namespace tenscale::detail::cpu {

/// Grows on demand and is kept between calls, unless it has grown unusually large.
class Buffer {
 public:
  /// Earlier contents may be lost. The memory extends to a whole number of vectors.
  std::byte* get(int64_t bytes) {
    if (bytes > capacity_) {
      data_.reset(
          static_cast<std::byte*>(operator new(round_up(bytes + bytes / 2, 64), kAlignment)));
      capacity_ = bytes + bytes / 2;
      prefer_huge_pages(data_.get(), bytes);
    }
    return data_.get();
  }

  template <class T>
  T* get_as(int64_t count) {
    return reinterpret_cast<T*>(get(count * int64_t{sizeof(T)}));
  }

  void trim() {
    constexpr int64_t kMostKept = 2 << 20;
    if (capacity_ > kMostKept) *this = {};
  }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(std::byte* data) const { operator delete(data, kAlignment); }
  };

  std::unique_ptr<std::byte, Free> data_;
  int64_t capacity_ = 0;
};

struct Scratch {
  /// The results of successive passes, in turn.
  std::array<Buffer, 2> between;
  /// Dense copies, for a pass that cannot read or write a tensor itself.
  Buffer imported;
  Buffer exported;
  /// Transposed inputs and outputs.
  Buffer columns;
  Buffer ring;
  /// One class of a tile, the best values so far, and their classes.
  std::array<Buffer, 3> compared;
  std::vector<Line> lines;

  static Scratch& of_this_thread() {
    thread_local Scratch scratch;
    return scratch;
  }

  void trim() {
    for (Buffer* buffer : {between.data(), &between[1], &imported, &exported, &columns, &ring}) {
      buffer->trim();
    }
    for (Buffer& buffer : compared) buffer.trim();
  }
};

}  // namespace tenscale::detail::cpu
