// The back end of a build without CUDA.
#include "base/message.h"
#include "cuda/backend.h"

namespace tenscale::detail::cuda {
namespace {

[[noreturn]] void refuse_device(int device) {
  refuse("the tensor is on cuda:", device,
         ", but tenscale was built without CUDA; install a wheel, or rebuild it with nvcc on the "
         "PATH");
}

}  // namespace

bool is_built() { return false; }

std::vector<std::string> device_names() { return {}; }

void check_usable(int device) { refuse_device(device); }

void order_streams(const Context& /*earlier*/, const Context& /*later*/, int device) {
  refuse_device(device);
}

std::unique_ptr<Operation> prepare_resize(const ResizeProblem& /*problem*/, int device,
                                          const Tuning& /*tuning*/) {
  refuse_device(device);
}

std::unique_ptr<Operation> prepare_formula(const FormulaProblem& /*problem*/, int device) {
  refuse_device(device);
}

std::unique_ptr<Operation> prepare_labels(const LabelProblem& /*problem*/, int device) {
  refuse_device(device);
}

void run_ending(const EndingProblem& /*problem*/, const Operands& /*operands*/, int device,
                const Context& /*context*/) {
  refuse_device(device);
}

void with_scratch(std::size_t /*bytes*/, int device, const Context& /*context*/,
                  const std::function<void(void*)>& /*use*/) {
  refuse_device(device);
}

std::unique_ptr<Operation> with_constant_source(std::unique_ptr<Operation> /*operation*/,
                                                std::uint64_t /*bits*/, int device) {
  refuse_device(device);
}

std::unique_ptr<LossPlan> prepare_loss(const LossProblem& problem) {
  refuse_device(problem.logits.device.index);
}

void sample_grid(const GridProblem& /*problem*/, int device, const Context& /*context*/) {
  refuse_device(device);
}

void sample_boxes(const RoiProblem& /*problem*/, int device, const Context& /*context*/) {
  refuse_device(device);
}

void run_batch(const BatchProblem& problem, const Context& /*context*/) {
  refuse_device(problem.device.index);
}

BadIndex unpool(const UnpoolProblem& /*problem*/, const UnpoolData& /*data*/, int device,
                const Context& /*context*/) {
  refuse_device(device);
}

void copy_to_host(void* /*host*/, const void* /*data*/, std::size_t /*bytes*/, int device,
                  const Context& /*context*/) {
  refuse_device(device);
}

}  // namespace tenscale::detail::cuda
