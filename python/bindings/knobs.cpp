// Lets the benchmarks switch a mechanism off, or try another coefficient.
#include "cpu/knobs.h"

#include "bindings.h"
#include "core/plan_cache.h"
#include "cuda/knobs.h"

namespace tenscale::python {
namespace {

std::span<detail::Knob> group_named(std::string_view group) {
  if (group == "cpu mechanisms") return detail::knobs_of(detail::cpu::mechanisms);
  if (group == "cpu costs") return detail::knobs_of(detail::cpu::costs);
  if (group == "cuda costs") return detail::knobs_of(detail::cuda::costs);
  throw nb::key_error("there is no such group of knobs");
}

}  // namespace

void bind_knobs(nb::module_& module) {
  module.def("knobs", [](std::string_view group) {
    nb::dict values;
    for (const detail::Knob& knob : group_named(group)) values[knob.name] = knob.value;
    return values;
  });
  module.def("set_knobs", [](std::string_view group, const nb::dict& values) {
    for (detail::Knob& knob : group_named(group)) knob.value = nb::cast<double>(values[knob.name]);
    detail::forget_plans();
  });
}

}  // namespace tenscale::python
