// The tables of single axes, kept on a device. Images come in endless sizes, but few lengths.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "cuda/resize/plan/byte_tiles.h"
#include "cuda/runtime/device_tables.h"
#include "problem/batch_problem.h"

namespace tenscale::detail::cuda {

/// It fills one block of memory, and starts afresh when that is full. It has no lock of its own.
class AxisCache {
 public:
  struct Found {
    /// What the offsets refer to.
    std::shared_ptr<const DeviceTables> memory;
    std::vector<ByteTables> tables;
  };

  /// The device must be current. Those that are missing are made and uploaded together.
  Found find(const std::vector<const ImageAxis*>& axes, const std::string& method, int device);

 private:
  /// The two lengths, and the window.
  using Key = std::tuple<int64_t, int64_t, int64_t, int64_t>;

  std::shared_ptr<DeviceTables> memory_;
  int64_t used_ = 0;
  std::map<std::string, std::map<Key, ByteTables>> entries_;
};

}  // namespace tenscale::detail::cuda
