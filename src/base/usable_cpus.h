// How many threads the process is meant to keep busy.
#pragma once

#include <filesystem>

namespace tenscale::detail {

/// The least of the affinity mask, OMP_NUM_THREADS, and the CPU quota of the process's control
/// group and those above it. Tests give another `root` for /proc and /sys.
int usable_cpus(const std::filesystem::path& root = "/");

}  // namespace tenscale::detail
