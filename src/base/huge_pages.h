// Large, fresh memory takes longer to fault in by small pages than to fill.
#pragma once

#include <sys/mman.h>

#include <cstdint>

namespace tenscale::detail {

/// The advice only changes speed, so a system without huge pages may refuse it.
inline void prefer_huge_pages(void* data, std::uintptr_t bytes) {
  constexpr std::uintptr_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(data) % kHugePage;
  madvise(static_cast<char*>(data) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
}

}  // namespace tenscale::detail
