#include "bindings.h"

NB_MODULE(_core, module) {
  namespace nb = nanobind;
  nb::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
    try {
      std::rethrow_exception(error);
    } catch (const tenscale::TypeError& refusal) {
      PyErr_SetString(PyExc_TypeError, refusal.what());
    }
  });
  const nb::exception<tenscale::OutOfMemory> out_of_memory(module, "OutOfMemory",
                                                           PyExc_RuntimeError);
  // Plans cached in Python objects may outlive the interpreter's clean-up, which is no leak.
  nb::set_leak_warnings(false);

  tenscale::python::bind_tensors(module);
  tenscale::python::bind_contexts(module);
  tenscale::python::bind_resize(module);
  tenscale::python::bind_calls(module);
  tenscale::python::bind_preprocess(module);
  tenscale::python::bind_knobs(module);
  tenscale::python::bind_ops(module);

  module.attr("version") = TENSCALE_VERSION;
  module.def("set_num_threads", tenscale::set_num_threads);
  module.def("get_num_threads", tenscale::get_num_threads);
  module.def("info", [] {
    const tenscale::Info info = tenscale::info();
    return nb::make_tuple(info.instruction_set, info.built_with_cuda, info.gpus);
  });
}
