// Preprocessing. Each image's bytes are looked up while they are still in the cache.
#include "base/parallel.h"
#include "cpu/backend.h"

namespace tenscale::detail::cpu {
namespace {

template <class T>
void look_up(const BatchProblem& problem, const std::uint8_t* bytes, int64_t image) {
  const Dims& shape = problem.batch.layout.shape;
  const Dims& strides = problem.batch.layout.strides;
  const int64_t width = shape[2];
  const int64_t channels = shape[3];
  const int64_t stride = strides[2];
  for (int64_t y = 0; y < shape[1]; ++y, bytes += width * channels) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const T* table = reinterpret_cast<const T*>(problem.lookup.data()) + channel * 256;
      T* to = static_cast<T*>(problem.batch.data) + image * strides[0] + y * strides[1] +
              channel * strides[3];
      for (int64_t x = 0; x < width; ++x) to[x * stride] = table[bytes[x * channels + channel]];
    }
  }
}

}  // namespace

void run_batch(const BatchProblem& problem, const Context& context) {
  const Dims& shape = problem.batch.layout.shape;
  const Dims strides{shape[2] * shape[3], shape[3], 1};
  parallel_for(shape[0], true, context, [&](int64_t begin, int64_t end) {
    std::vector<std::uint8_t> bytes(shape[1] * strides[0]);
    for (int64_t number = begin; number < end; ++number) {
      const BatchImage& image = problem.images[number];
      prepare_resize(image.problem(shape[3], strides))->run(image.data, bytes.data(), context);
      visit_size(size_of(problem.batch.layout.dtype),
                 [&]<class T>(T /*element*/) { look_up<T>(problem, bytes.data(), number); });
    }
  });
}

}  // namespace tenscale::detail::cpu
