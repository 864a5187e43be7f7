// Stores the ends of streamed runs, which fill only part of a cache line.
#pragma once

#include <array>
#include <cstring>

#include "cpu/kernels.h"

namespace tenscale::detail::cpu {

/// Such a store has to wait for the rest of its line, and holds up all stores after it. So the line
/// is asked for, and written a few parts later. That gains a quarter on large results whose tiles
/// have unaligned runs of a few kilobytes.
class PartialLines {
 public:
  PartialLines() = default;
  PartialLines(const PartialLines&) = delete;
  PartialLines& operator=(const PartialLines&) = delete;
  ~PartialLines() {
    for (std::size_t i = count_ > kDelay ? count_ - kDelay : 0; i < count_; ++i) {
      parts_[i % kDelay].write();
    }
  }

  /// The bytes `filled` of `source`, a whole cache line, belong at the same places of `line`.
  void add(std::byte* line, const std::byte* source, Span filled) {
    __builtin_prefetch(line);
    Part& part = parts_[count_ % kDelay];
    if (count_++ >= kDelay) part.write();
    std::memcpy(part.bytes.data(), source, kCacheLine);
    part.line = line;
    part.begin = filled.begin;
    part.end = filled.end;
  }

 private:
  static constexpr std::size_t kDelay = 4;

  struct Part {
    std::array<std::byte, kCacheLine> bytes;
    std::byte* line;
    int64_t begin;
    int64_t end;

    void write() const { std::memcpy(line + begin, bytes.data() + begin, end - begin); }
  };

  std::array<Part, kDelay> parts_;
  std::size_t count_ = 0;
};

}  // namespace tenscale::detail::cpu
