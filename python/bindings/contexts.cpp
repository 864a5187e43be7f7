// Streams, and the threads of other libraries.
#include <pthread.h>

#include "bindings.h"
#include "cuda/backend.h"

namespace tenscale::python {
namespace {

pthread_t main_thread;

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

Context interruptible(Context context) {
  // Only the main thread gets signals, and another must not ask for the GIL during shutdown.
  if (pthread_equal(pthread_self(), main_thread) == 0) return context;
  context.poll = [] {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  return context;
}

void bind_contexts(nb::module_& module) {
  main_thread =
      nb::cast<pthread_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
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
