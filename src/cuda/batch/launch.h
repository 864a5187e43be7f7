// Queues the kernels of preprocessing.
#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "cuda/resize/plan/launch_plan.h"
#include "problem/batch_problem.h"

namespace tenscale::detail::cuda {

struct DirectImage {
  Call call;
  Arithmetic arithmetic;
};

/// A window, with the dense bytes that were made for it.
struct WindowCall {
  StoredWindow window;
  const std::byte* bytes;
  int64_t strides[3];
};

struct Result {
  void* data;
  int64_t channels;
  int64_t element_bytes;
  /// As in BatchProblem.
  const std::byte* lookup;
};

template <class T>
struct Uploaded {
  std::span<const T> on_host;
  const T* on_device;
};

struct BatchCall {
  Uploaded<FormulaCall> formulas;
  /// What the formulas' offsets refer to.
  std::byte* formula_tables;
  Uploaded<ByteCall> tiled;
  Uploaded<DirectImage> direct;
  Uploaded<WindowCall> windows;
  Result result;
};

void launch_batch(const BatchCall& call, cudaStream_t stream);

}  // namespace tenscale::detail::cuda
