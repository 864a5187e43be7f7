// Streams, and the threads of other libraries.
#include "bindings.h"
#include "cuda/backend.h"

namespace tenscale::python {
namespace {

class OneThread final : public Executor {
 public:
  void parallel_for(std::int64_t count, const Task& task) override { task(0, count); }
};

/// Calls torch_parallel_for, which is part of PyTorch's stable C interface.
class TorchThreads final : public Executor {
 public:
  using Callback = void (*)(std::int64_t begin, std::int64_t end, void* task);
  using Function = std::int32_t (*)(std::int64_t begin, std::int64_t end, std::int64_t grain,
                                    Callback callback, void* task);

  explicit TorchThreads(Function function) : function_(function) {}

  void parallel_for(std::int64_t count, const Task& task) override {
    const Callback callback = [](std::int64_t begin, std::int64_t end, void* erased) {
      (*static_cast<const Task*>(erased))(begin, end);
    };
    if (function_(0, count, 1, callback, const_cast<Task*>(&task)) != 0) {
      throw std::runtime_error("PyTorch failed to run a parallel loop");
    }
  }

 private:
  Function function_;
};

}  // namespace

void bind_contexts(nb::module_& module) {
  // Python makes each executor once. None is freed, since a daemon thread may use it during exit.
  nb::class_<Context>(module, "Context")
      .def("__init__", [](Context* self,
                          std::uintptr_t stream) { new (self) Context{.stream = pointer(stream)}; })
      .def_static("on_one_thread", [] { return Context{.executor = new OneThread}; })
      .def_static("on_torch_threads", [](std::uintptr_t function) {
        return Context{.executor = new TorchThreads(
                           reinterpret_cast<TorchThreads::Function>(pointer(function)))};
      });
  module.def("check_gpu", detail::cuda::check_usable, ReleaseGil());
  module.def("order_streams", detail::cuda::order_streams, ReleaseGil());
}

}  // namespace tenscale::python
