#include "base/usable_cpus.h"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "base/integers.h"

namespace tenscale::detail {
namespace {

constexpr int64_t kUnlimited = INT_MAX;

int64_t cpus_in_affinity_mask() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) return CPU_COUNT(&cpus);
  return std::max(1U, std::thread::hardware_concurrency());
}

int64_t openmp_limit() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const int64_t threads = text != nullptr ? std::strtoll(text, nullptr, 10) : 0;
  return threads > 0 ? threads : kUnlimited;
}

/// Version 2 of control groups keeps the quota and its period in one file, and version 1 in two.
/// No quota reads as "max" or -1.
int64_t quota_of(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? ceil_div(quota, period) : kUnlimited;
}

/// A container may see its own group as the root, so every level is tried whether it exists or not.
int64_t control_group_quota(const std::filesystem::path& root) {
  int64_t least = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, name; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, name);) {
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    least = std::min(least, quota_of(group));
    for (const std::filesystem::path& level : std::filesystem::path(name).relative_path()) {
      least = std::min(least, quota_of(group /= level));
    }
  }
  return least;
}

}  // namespace

int usable_cpus(const std::filesystem::path& root) {
  return static_cast<int>(
      std::min({cpus_in_affinity_mask(), openmp_limit(), control_group_quota(root)}));
}

}  // namespace tenscale::detail
