// What the parts of the module tenscale._core share. Arrays arrive as an address and a layout.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <cstdint>

#include "tenscale/tenscale.h"

namespace tenscale::python {

namespace nb = nanobind;

/// Python before 3.14 ends a daemon thread that asks for the GIL during shutdown, by unwinding its
/// stack, which aborts the process in a destructor. Such a thread sleeps here instead, as in 3.14.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_;
};

using ReleaseGil = nb::call_guard<ReleasedGil>;

/// Lets Ctrl-C end a long call that is made without the GIL.
Context interruptible(Context context);

inline void* pointer(std::uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Python numbers the CPU as GPU -1.
inline Device device_numbered(int gpu) { return gpu < 0 ? Device::cpu() : Device::cuda(gpu); }

DType dtype_named(std::string_view name);

void bind_preprocess(nb::module_& module);
void bind_knobs(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_contexts(nb::module_& module);
void bind_resize(nb::module_& module);
void bind_ops(nb::module_& module);

}  // namespace tenscale::python
