// Keeps the library's allocations out of the scraps beside glibc's aligned blocks. The linker sends
// each `new` here.
//
// An aligned block, such as a PyTorch tensor, leaves a scrap on each side, and once freed it has
// room for another of its size only together with them. A cached plan that lived on in a scrap
// would strand a whole result: gigabytes in a loop over random crops.
#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>

namespace {

/// Other allocators get exact sizes, because they may rely on the size that `delete` is told.
std::size_t smallest_block() {
  constexpr std::size_t kSmallestOfGlibc = 24;
  // For an alignment of 64 bytes. The scraps of two neighbouring blocks can merge.
  constexpr std::size_t kLargestScrap = 96;
  void* probe = std::malloc(1);
  const bool is_glibc = malloc_usable_size(probe) == kSmallestOfGlibc;
  std::free(probe);
  return is_glibc ? 2 * kLargestScrap : 0;
}

}  // namespace

void* plain_new(std::size_t bytes) asm("__real__Znwm");
[[gnu::used, gnu::visibility("hidden")]] void* padded_new(std::size_t bytes) asm("__wrap__Znwm");

void* padded_new(std::size_t bytes) {
  static const std::size_t kSmallest = smallest_block();
  return plain_new(std::max(bytes, kSmallest));
}
