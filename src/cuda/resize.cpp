// A resize on a GPU: a kernel plan, with its tables on the device.
#include <algorithm>
#include <utility>

#include "cuda/backend.h"
#include "cuda/device_tables.h"
#include "cuda/kernels/launch.h"
#include "cuda/plan/two_stages.h"
#include "cuda/stream_scratch.h"

namespace tenscale::detail::cuda {
namespace {

/// Larger tiles must not cost the staged kernel a resident block.
Tuning fitted_to(int device, Tuning tuning = {}) {
  const int per_block = DeviceResources::of(device).shared_bytes / StagedCall::kResidentBlocks;
  if (per_block <= StagedCall::kMostSharedBytes) {
    tuning.staged_bytes = std::min(tuning.staged_bytes, StagedCall::kUsualSharedBytes);
  }
  return tuning;
}

class Resize final : public Operation {
 public:
  Resize(KernelPlan plan, int device)
      : device_(device),
        multiprocessors_(DeviceResources::of(device).multiprocessors),
        tables_(std::exchange(plan.tables, {}), device),
        plan_(std::move(plan)) {}

  void run(const void* source, void* destination, const Context& context) const override {
    const DeviceScope scope(device_);
    auto* stream = static_cast<cudaStream_t>(context.stream);
    const Tensors tensors{static_cast<const std::byte*>(source),
                          static_cast<std::byte*>(destination), tables_.data(), plan_.in_type,
                          plan_.out_type};
    tables_.begin_use(stream);
    queue(tensors, stream);
    const cudaError_t status = cudaGetLastError();
    tables_.end_use(stream);
    check(status, "launching a resize");
  }

  [[nodiscard]] std::size_t bytes() const override { return tables_.size(); }

 private:
  void queue(const Tensors& tensors, cudaStream_t stream) const {
    if (plan_.kernel == Kernel::kStaged) return launch_staged(plan_, tensors, stream);
    if (plan_.kernel == Kernel::kBytes) return launch_bytes(plan_, tensors, stream);
    Launch launch = plan_launch(plan_, tensors, multiprocessors_);
    Strips& strips = launch.call.strips;
    const int64_t all_slabs = plan_.geometry.slabs.count;
    for (; strips.first_slab < all_slabs; strips.first_slab += launch.most_slabs) {
      const int64_t slabs = std::min(launch.most_slabs, all_slabs - strips.first_slab);
      strips.count = static_cast<uint32_t>(slabs * launch.strips_per_slab);
      queue_slabs(launch, stream);
    }
  }

  void queue_slabs(const Launch& launch, cudaStream_t stream) const {
    if (plan_.final_step.kind != FinalStep::Kind::kStore) {
      return launch_final_step(plan_, launch, stream);
    }
    switch (plan_.kernel) {
      case Kernel::kPick:
        return launch_pick(launch, stream);
      case Kernel::kExpand:
        return launch_expand(plan_, launch, stream);
      case Kernel::kContract:
        return launch_contract(plan_, launch, stream);
      default:
        return launch_direct(plan_, launch, stream);
    }
  }

  int device_;
  int multiprocessors_;
  DeviceTables tables_;
  KernelPlan plan_;
};

class ResizeInTwoStages final : public Operation {
 public:
  ResizeInTwoStages(const TwoStages& stages, int device)
      : first_(plan_kernel(stages.first, fitted_to(device)), device),
        second_(plan_kernel(stages.second, fitted_to(device, {stages.second_order})), device),
        device_(device),
        scratch_bytes_(stages.scratch_bytes),
        outermost_(stages.outermost),
        per_round_(stages.per_round) {}

  void run(const void* source, void* destination, const Context& context) const override {
    const DeviceScope scope(device_);
    const StreamScratch scratch(scratch_bytes_, device_, static_cast<cudaStream_t>(context.stream));
    for (int64_t next = 0; next < outermost_.size; next += per_round_) {
      // The last round moves back to overlap the one before.
      const int64_t index = std::min(next, outermost_.size - per_round_);
      first_.run(static_cast<const std::byte*>(source) + index * outermost_.in_stride,
                 scratch.data(), context);
      second_.run(scratch.data(),
                  static_cast<std::byte*>(destination) + index * outermost_.out_stride, context);
    }
  }

  [[nodiscard]] std::size_t bytes() const override { return first_.bytes() + second_.bytes(); }

 private:
  Resize first_;
  Resize second_;
  int device_;
  int64_t scratch_bytes_;
  Dim outermost_;
  int64_t per_round_;
};

class ConstantSource final : public Operation {
 public:
  ConstantSource(std::unique_ptr<Operation> operation, std::uint64_t bits, int device)
      : operation_(std::move(operation)),
        device_(device),
        constant_(std::as_bytes(std::span(&bits, 1)), device) {}

  void run(const void* /*source*/, void* destination, const Context& context) const override {
    const DeviceScope scope(device_);
    auto* stream = static_cast<cudaStream_t>(context.stream);
    constant_.begin_use(stream);
    operation_->run(constant_.data(), destination, context);
    constant_.end_use(stream);
  }

  [[nodiscard]] std::size_t bytes() const override { return operation_->bytes(); }

 private:
  std::unique_ptr<Operation> operation_;
  int device_;
  DeviceTables constant_;
};

}  // namespace

std::unique_ptr<Operation> with_constant_source(std::unique_ptr<Operation> operation,
                                                std::uint64_t bits, int device) {
  const DeviceScope scope(device);
  return std::make_unique<ConstantSource>(std::move(operation), bits, device);
}

std::unique_ptr<Operation> prepare_resize(const ResizeProblem& problem, int device,
                                          const Tuning& tuning) {
  const DeviceScope scope(device);
  KernelPlan plan = plan_kernel(problem, fitted_to(device, tuning));
  if (const std::optional<TwoStages> stages = two_stages(problem, plan, tuning)) {
    return std::make_unique<ResizeInTwoStages>(*stages, device);
  }
  return std::make_unique<Resize>(std::move(plan), device);
}

}  // namespace tenscale::detail::cuda
