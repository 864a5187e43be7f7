// A problem that a back end has prepared.
#pragma once

#include <cstddef>

#include "base/integers.h"
#include "tenscale/runtime.h"

namespace tenscale::detail {

/// Everything that may differ between two runs of one operation.
struct Operands {
  const void* source = nullptr;
  void* destination = nullptr;
  /// Only for the ending that compares with it.
  float threshold = 0;

  /// The distances are in bytes.
  [[nodiscard]] Operands moved(int64_t in_source, int64_t in_destination) const {
    return {static_cast<const std::byte*>(source) + in_source,
            static_cast<std::byte*>(destination) + in_destination, threshold};
  }
};

/// What the cache keeps. It is immutable, so threads may share it.
class Plan {
 public:
  virtual ~Plan() = default;
  /// The memory that it holds, on the host and on a device.
  [[nodiscard]] virtual std::size_t bytes() const = 0;
};

/// A plan that makes one tensor from another.
class Operation : public Plan {
 public:
  virtual void run(const Operands& operands, const Context& context) const = 0;
};

}  // namespace tenscale::detail
