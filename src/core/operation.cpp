#include "core/operation.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "core/fill.h"
#include "core/layout.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

namespace tenscale::detail {
namespace {

class WindowedResize final : public Operation {
 public:
  WindowedResize(ResizeTask task, Direction direction, const TapLimits& limits)
      : task_(std::move(task)),
        source_(source_name(direction), task_.source),
        destination_(destination_name(direction), task_.destination) {
    if (element_count(task_.destination.shape) == 0) return;
    window_count_ = 1;
    for (const TaskAxis& axis : task_.axes) {
      const double width = axis.map.profile().width;
      const bool on_cpu = task_.source.device == Device::cpu();
      const double per_part = on_cpu ? limits.per_cpu_part : limits.per_gpu_part;
      const int64_t length = axis.outputs.size();
      const bool is_kept =
          static_cast<double>(length) * width <= (on_cpu ? limits.kept_on_cpu : limits.kept_on_gpu);
      window_size_.push_back(is_kept ? length
                                     : even_piece(length, std::max<int64_t>(per_part / width, 1)));
      window_count_ *= ceil_div(length, window_size_.back());
    }
    if (window_count_ > 1) return;
    whole_ = prepare(0);
    // Thousands of plans are cached, and this one is finished.
    task_ = {};
    window_size_ = Dims();
  }

  void run(const void* source, void* destination, const Context& context) const override {
    destination_.check_apart(destination, source_, source);
    if (whole_.operation) return whole_.run(source, destination, context);
    parallel_for(window_count_, task_.source.device == Device::cpu(), context,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t index = begin; index < end; ++index) {
                     prepare(index).run(source, destination, context);
                   }
                 });
  }

  [[nodiscard]] std::size_t bytes() const override {
    constexpr std::size_t kBookkeeping = 4096;
    return kBookkeeping + (whole_.operation ? whole_.operation->bytes() : 0);
  }

 private:
  struct Prepared {
    std::unique_ptr<Operation> operation;
    int64_t source_offset = 0;
    int64_t destination_offset = 0;

    void run(const void* source, void* destination, const Context& context) const {
      operation->run(static_cast<const std::byte*>(source) + source_offset,
                     static_cast<std::byte*>(destination) + destination_offset, context);
    }
  };

  [[nodiscard]] Prepared prepare(int64_t index) const {
    const Part part = make_part(task_, outputs_of(index));
    const Device device = task_.source.device;
    return {with_outside_values(prepare_on(device, part.problem), part.problem, device),
            part.source_offset, part.destination_offset};
  }

  [[nodiscard]] std::vector<Span> outputs_of(int64_t window) const {
    std::vector<Span> outputs = all_outputs(task_);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const int64_t count = ceil_div(outputs[i].size(), window_size_[i]);
      const Span within = piece(window % count, window_size_[i], outputs[i].size());
      outputs[i] = {outputs[i].begin + within.begin, outputs[i].begin + within.end};
      window /= count;
    }
    return outputs;
  }

  ResizeTask task_;
  Footprint source_;
  Footprint destination_;
  Dims window_size_;
  int64_t window_count_ = 0;
  Prepared whole_;
};

}  // namespace

std::unique_ptr<Operation> prepare_on(Device device, const ResizeProblem& problem) {
  return device.kind == Device::Kind::kCpu ? cpu::prepare_resize(problem)
                                           : cuda::prepare_resize(problem, device.index);
}

std::unique_ptr<Operation> make_operation(ResizeTask task, Direction direction,
                                          const TapLimits& limits) {
  return std::make_unique<WindowedResize>(std::move(task), direction, limits);
}

}  // namespace tenscale::detail
