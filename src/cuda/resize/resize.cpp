// A resize on a GPU: a kernel plan, with its tables on the device.
#include <algorithm>
#include <utility>

#include "cuda/backend.h"
#include "cuda/formula/long_sums.h"
#include "cuda/resize/kernels/launch.h"
#include "cuda/resize/plan/two_stages.h"
#include "cuda/runtime/stream_scratch.h"
#include "cuda/runtime/table_launch.h"

namespace tenscale::detail::cuda {
namespace {

/// Larger tiles must not cost the staged kernel a resident block.
Tuning fitted_to(int device, Tuning tuning) {
  tuning.multiprocessors = DeviceResources::of(device).multiprocessors;
  const int per_block = DeviceResources::of(device).shared_bytes / StagedCall::kResidentBlocks;
  if (per_block <= StagedCall::kMostSharedBytes) {
    tuning.staged_bytes = std::min(tuning.staged_bytes, StagedCall::kUsualSharedBytes);
  }
  return tuning;
}

class Resize final : public Operation {
 public:
  Resize(KernelPlan plan, int device)
      : tables_(std::exchange(plan.tables, {}), device), plan_(std::move(plan)) {}

  void run(const Operands& operands, const Context& context) const override {
    const Tensors tensors{static_cast<const std::byte*>(operands.source),
                          static_cast<std::byte*>(operands.destination),
                          tables_.data(),
                          plan_.in_type,
                          plan_.out_type,
                          operands.threshold};
    launch_with(tables_, context, "launching a resize",
                [&](cudaStream_t stream) { queue(tensors, stream); });
  }

  [[nodiscard]] std::size_t bytes() const override { return tables_.size(); }

 private:
  void queue(const Tensors& tensors, cudaStream_t stream) const {
    if (plan_.kernel == Kernel::kStaged) return launch_staged(plan_, tensors, stream);
    if (plan_.kernel == Kernel::kBytes) return launch_bytes(plan_, tensors, stream);
    Launch launch = plan_launch(plan_, tensors, plan_.multiprocessors);
    Strips& strips = launch.call.strips;
    const int64_t all_slabs = plan_.geometry.slabs.count;
    for (; strips.first_slab < all_slabs; strips.first_slab += launch.most_slabs) {
      const int64_t slabs = std::min(launch.most_slabs, all_slabs - strips.first_slab);
      strips.count = static_cast<uint32_t>(slabs * launch.strips_per_slab);
      queue_slabs(launch, stream);
    }
  }

  void queue_slabs(const Launch& launch, cudaStream_t stream) const {
    if (plan_.ending.kind != Ending::Kind::kStore) {
      return launch_ending(plan_, launch, stream);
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

  DeviceTables tables_;
  KernelPlan plan_;
};

class ResizeInTwoStages final : public Operation {
 public:
  ResizeInTwoStages(const TwoStages& stages, int device)
      : first_(prepare_resize(stages.first, device)),
        second_(prepare_resize(stages.second, device,
                               {.order = stages.second_order, .has_two_stages = false})),
        device_(device),
        scratch_bytes_(stages.scratch_bytes),
        outermost_(stages.outermost),
        per_round_(stages.per_round) {}

  void run(const Operands& operands, const Context& context) const override {
    const DeviceScope scope(device_);
    const StreamScratch scratch(scratch_bytes_, device_, static_cast<cudaStream_t>(context.stream));
    for (int64_t next = 0; next < outermost_.size; next += per_round_) {
      // The last round moves back to overlap the one before.
      const int64_t index = std::min(next, outermost_.size - per_round_);
      const Operands round =
          operands.moved(index * outermost_.in_stride, index * outermost_.out_stride);
      first_->run({round.source, scratch.data()}, context);
      second_->run({scratch.data(), round.destination}, context);
    }
  }

  [[nodiscard]] std::size_t bytes() const override { return first_->bytes() + second_->bytes(); }

 private:
  std::unique_ptr<Operation> first_;
  std::unique_ptr<Operation> second_;
  int device_;
  int64_t scratch_bytes_;
  Dim outermost_;
  int64_t per_round_;
};

class ConstantSource final : public Operation {
 public:
  ConstantSource(std::unique_ptr<Operation> operation, std::uint64_t bits, int device)
      : operation_(std::move(operation)), constant_(std::as_bytes(std::span(&bits, 1)), device) {}

  void run(const Operands& operands, const Context& context) const override {
    launch_with(constant_, context, "launching a fill", [&](cudaStream_t /*stream*/) {
      operation_->run({constant_.data(), operands.destination}, context);
    });
  }

  [[nodiscard]] std::size_t bytes() const override { return operation_->bytes(); }

 private:
  std::unique_ptr<Operation> operation_;
  DeviceTables constant_;
};

}  // namespace

std::unique_ptr<Operation> with_constant_source(std::unique_ptr<Operation> operation,
                                                std::uint64_t bits, int device) {
  const DeviceScope scope(device);
  return std::make_unique<ConstantSource>(std::move(operation), bits, device);
}

void run_ending(const EndingProblem& problem, const Operands& operands, int device,
                const Context& context) {
  launch_on(device, context, "launching an ending",
            [&](cudaStream_t stream) { launch_ending(problem, operands, stream); });
}

void with_scratch(std::size_t bytes, int device, const Context& context,
                  const std::function<void(void*)>& use) {
  const DeviceScope scope(device);
  use(StreamScratch(bytes, device, static_cast<cudaStream_t>(context.stream)).data());
}

std::unique_ptr<Operation> prepare_resize(const ResizeProblem& problem, int device,
                                          const Tuning& tuning) {
  const DeviceScope scope(device);
  if (problem.has_long_sum() && problem.axes.size() == 1 &&
      problem.arithmetic == Arithmetic::kDouble && !problem.ending.compares()) {
    return prepare_long_sums(problem, device);
  }
  KernelPlan plan = plan_kernel(problem, fitted_to(device, tuning));
  if (const std::optional<TwoStages> stages = two_stages(problem, plan, tuning)) {
    return std::make_unique<ResizeInTwoStages>(*stages, device);
  }
  return std::make_unique<Resize>(std::move(plan), device);
}

}  // namespace tenscale::detail::cuda
