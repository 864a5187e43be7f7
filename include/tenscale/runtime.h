// Where and how calls run.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tenscale {

/// Lets an application run tenscale's CPU work on its own threads.
class Executor {
 public:
  using Task = std::function<void(std::int64_t begin, std::int64_t end)>;

  virtual ~Executor() = default;
  /// Calls `task` on disjoint ranges that cover [0, count), and returns when all have finished.
  /// `task` does not throw.
  virtual void parallel_for(std::int64_t count, const Task& task) = 0;
};

/// Thrown if a GPU has no room for a call's tables or scratch memory. The call can be made again
/// once memory has been freed, for example by a framework's caching allocator.
class OutOfMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Context {
  /// The cudaStream_t for tensors on a GPU. Null is the default stream.
  void* stream = nullptr;
  /// The threads for tensors on the CPU. Null is tenscale's own pool.
  Executor* executor = nullptr;
  /// If set, a long call on the CPU calls this about ten times a second, on the caller's thread. It
  /// ends the call by throwing, which leaves the result partly written.
  void (*poll)() = nullptr;
};

/// Sizes tenscale's own pool. It starts as the number of CPUs that the process may use, by its
/// affinity mask, its control group's quota and OMP_NUM_THREADS.
void set_num_threads(int count);
int get_num_threads();

struct Info {
  std::string version;
  /// The CPU instruction set in use.
  std::string instruction_set;
  bool built_with_cuda = false;
  /// The names of the usable GPUs, by device index.
  std::vector<std::string> gpus;
};

/// Describes the build and the machine. It loads the CUDA driver, if there is one.
Info info();

}  // namespace tenscale
