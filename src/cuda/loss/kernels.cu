// The loss and its gradient. A thread owns one column of labels. For each row of them, its block
// filters the logits' rows into shared memory, and the thread filters its column from there.
#include "cuda/loss/launch.h"
#include "cuda/resize/kernels/elements.cuh"

namespace tenscale::detail::cuda {
namespace {

/// Shared memory holds a group of classes for each column, as four quads of 16 bytes and a gap that
/// spreads the columns over the banks.
constexpr int kQuads = 4;
constexpr int kSharedColumns = kBlockThreads + 8;

template <class Sum>
constexpr int kInQuad = kChunkBytes / sizeof(Sum);
template <class Sum>
constexpr int kGroup = kQuads* kInQuad<Sum>;
template <class Sum>
using Quad = Vector<Sum, kInQuad<Sum>>;
template <class Sum>
using Columns = Quad<Sum>[kSharedColumns][kQuads + 1];

template <class T>
__device__ const T& table_at(const LossCall& call, TableOffset table, int64_t index) {
  return reinterpret_cast<const T*>(call.tables + table)[index];
}

template <class Sum>
struct Row {
  int start;
  int count;
  const Sum* weights;

  __device__ Row(const LossCall& call, const Axis& axis, int output) {
    const TapRow row = table_at<TapRow>(call, axis.rows, output);
    start = row.start;
    count = row.count;
    weights = &table_at<Sum>(call, axis.weights, row.first_weight);
  }
};

template <class Value>
__device__ Value read_entry(const Entries& entries, int64_t index) {
  return visit_dtype<__half, __nv_bfloat16>(entries.type, [&](auto element) {
    return widen<Value>(
        static_cast<const decltype(element)*>(entries.data)[entries.walk.offset(index)]);
  });
}

template <class Value>
__device__ void write_entry(const Entries& entries, int64_t index, Value value) {
  visit_float_dtype<__half, __nv_bfloat16>(entries.type, [&](auto element) {
    using T = decltype(element);
    static_cast<T*>(entries.data)[entries.walk.offset(index)] = narrow<T>(value);
  });
}

template <class Sum>
__device__ Sum class_weight(const LossCall& call, int number) {
  return call.operands.weight.data == nullptr ? 1 : read_entry<Sum>(call.operands.weight, number);
}

template <class Sum>
__device__ Smoothing<Sum> smoothing_of(const LossCall& call) {
  return {call.operands.label_smoothing, call.classes,
          static_cast<Sum>(call.class_weights != nullptr ? *call.class_weights : call.classes)};
}

/// Returns -1 for a label that does not count.
__device__ int read_label(const LossCall& call, int64_t index, bool reports) {
  const Entries& target = call.operands.target;
  const int64_t label = target.type == DType::kInt64
                            ? static_cast<const int64_t*>(target.data)[target.walk.offset(index)]
                            : read_entry<int64_t>(target, index);
  if (label == call.operands.ignore_index) return -1;
  if (label >= 0 && label < call.classes) return label;
  if (reports) call.report.note(label);
  return -1;
}

__device__ float exponential(float x) {
  float value;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(x * std::numbers::log2e_v<float>));
  return value;
}
__device__ double exponential(double x) { return exp(x); }

/// The resized logits of one group of classes of one sample, for a stretch of label columns.
template <class T, class Sum = SumOf<T>>
class Resizer {
 public:
  /// A thread beyond the stretch repeats its last column.
  __device__ Resizer(const LossCall& call, int sample, Bounds labels)
      : call_(call),
        logits_(static_cast<const T*>(call.operands.logits) + sample * call.sample_stride),
        inputs_{table_at<Bounds>(call, call.column_reach, labels.begin).begin,
                table_at<Bounds>(call, call.column_reach, labels.end - 1).end},
        own_(call, call.axes[2], min(labels.begin + int(threadIdx.x), labels.end - 1)) {}

  /// The whole block calls this. Classes past the last are minus infinity.
  __device__ __forceinline__ void resize(int first_class, int z, int y, Columns<Sum>& shared,
                                         Sum (&logits)[kGroup<Sum>]) const {
    const int classes = call_.classes - first_class;
#pragma unroll
    for (Sum& logit : logits) logit = 0;
    for (int first = inputs_.begin; first < inputs_.end; first += kSharedColumns) {
      const int count = min(kSharedColumns, inputs_.end - first);
      __syncthreads();
      filter_rows(first_class, z, y, first, count, shared);
      __syncthreads();
#pragma unroll 1
      for (int k = max(first - own_.start, 0); k < min(own_.count, first + count - own_.start);
           ++k) {
        const Sum weight = own_.weights[k];
        if (weight == 0) continue;
#pragma unroll
        for (int q = 0; q < kQuads; ++q) {
          const Quad<Sum> quad = shared[own_.start + k - first][q];
#pragma unroll
          for (int j = 0; j < kInQuad<Sum>; ++j)
            logits[q * kInQuad<Sum> + j] = fma(weight, quad.at[j], logits[q * kInQuad<Sum> + j]);
        }
      }
    }
    Sum all = 0;
#pragma unroll
    for (const Sum logit : logits) all += logit;
    if (all < INFINITY && classes >= kGroup<Sum>) return;
#pragma unroll
    for (int j = 0; j < kGroup<Sum>; ++j) {
      // Negative taps turn a class of minus infinity into NaN or plus infinity, which is undone.
      if (j >= classes ||
          (!(logits[j] < INFINITY) &&
           widen<Sum>(logits_[(first_class + j) * call_.class_stride]) == -INFINITY))
        logits[j] = -INFINITY;
    }
  }

 private:
  /// Four neighbouring threads take the quads of one column.
  __device__ __forceinline__ void filter_rows(int first_class, int z, int y, int first, int count,
                                              Columns<Sum>& shared) const {
    const Axis* axes = call_.axes;
    const Row<Sum> planes(call_, axes[0], z);
    const Row<Sum> rows(call_, axes[1], y);
    const int quad = threadIdx.x % kQuads;
    const int number = first_class + quad * kInQuad<Sum>;
    const T* corner = logits_ + number * call_.class_stride + planes.start * axes[0].in_stride +
                      rows.start * axes[1].in_stride;
#pragma unroll 1
    for (int column = threadIdx.x / kQuads; column < count; column += blockDim.x / kQuads) {
      Quad<Sum> sums = {};
#pragma unroll 1
      for (int plane = 0; plane < planes.count; ++plane) {
        const T* from = corner + plane * axes[0].in_stride + (first + column) * axes[2].in_stride;
#pragma unroll 2
        for (int row = 0; row < rows.count; ++row, from += axes[1].in_stride) {
          const Sum weight = planes.weights[plane] * rows.weights[row];
#pragma unroll
          for (int j = 0; j < kInQuad<Sum>; ++j) {
            const Sum value =
                number + j < call_.classes ? widen<Sum>(__ldg(from + j * call_.class_stride)) : 0;
            sums.at[j] = weight != 0 ? fma(weight, value, sums.at[j]) : sums.at[j];
          }
        }
      }
      shared[column][quad] = sums;
    }
  }

  const LossCall& call_;
  const T* logits_;
  Bounds inputs_;
  Row<Sum> own_;
};

/// Adds the values of all threads in a fixed order. Only thread 0 gets the result.
__device__ double block_sum(double value) {
  __shared__ double of_warps[kWarp];
  for (int distance = 1; distance < kWarp; distance *= 2)
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  __syncthreads();
  if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  for (int warp = 1; threadIdx.x == 0 && warp < blockDim.x / kWarp; ++warp) value += of_warps[warp];
  return value;
}

__global__ void sum_class_weights(const __grid_constant__ LossCall call) {
  double sum = 0;
  for (int number = threadIdx.x; number < call.classes; number += blockDim.x)
    sum += class_weight<double>(call, number);
  sum = block_sum(sum);
  if (threadIdx.x == 0) *call.class_weights = sum;
}

template <class Sum>
__device__ __forceinline__ void add_group(const LossCall& call, int first,
                                          const Sum (&logits)[kGroup<Sum>], int label,
                                          Softmax<Sum>& softmax, Sum& earlier_weights) {
  Sum peak = softmax.peak;
#pragma unroll
  for (const Sum logit : logits) peak = max(peak, logit);
  softmax.exponentials *= exponential(softmax.peak - peak);
#pragma unroll
  for (int j = 0; j < kGroup<Sum>; ++j) {
    softmax.exponentials += exponential(logits[j] - peak);
    softmax.target_logit = label - first == j ? logits[j] : softmax.target_logit;
  }
  if (call.operands.label_smoothing != 0) {
    if (earlier_weights != 0) softmax.shortfall += earlier_weights * (peak - softmax.peak);
#pragma unroll
    for (int j = 0; j < kGroup<Sum>; ++j) {
      const Sum weight = first + j < call.classes ? class_weight<Sum>(call, first + j) : 0;
      if (weight != 0) softmax.shortfall += weight * (peak - logits[j]);
      earlier_weights += weight;
    }
  }
  softmax.peak = peak;
}

template <class T, class Sum = SumOf<T>>
__global__ void __launch_bounds__(kBlockThreads, 4) forward(const __grid_constant__ LossCall call) {
  __shared__ Columns<Sum> shared;
  const int width = call.axes[2].out_size;
  const uint32_t row = blockIdx.x / call.segments;
  const uint32_t plane = row / call.axes[1].out_size;
  const Span labels = piece(blockIdx.x % call.segments, blockDim.x, width);
  const Resizer<T> resizer(call, plane / call.axes[0].out_size,
                           {int(labels.begin), int(labels.end)});
  const bool has_label = threadIdx.x < labels.size();
  const int64_t index = int64_t{row} * width + labels.begin + threadIdx.x;
  const int label = has_label ? read_label(call, index, true) : -1;

  Softmax<Sum> softmax{::cuda::std::numeric_limits<Sum>::lowest(), 0, 0, 0};
  Sum earlier_weights = 0;
  for (int first = 0; first < call.classes; first += kGroup<Sum>) {
    Sum logits[kGroup<Sum>];
    resizer.resize(first, plane % call.axes[0].out_size, row % call.axes[1].out_size, shared,
                   logits);
    add_group(call, first, logits, label, softmax, earlier_weights);
  }
  const Sum weight = label >= 0 ? class_weight<Sum>(call, label) : 0;
  const Sum loss = label >= 0 ? smoothing_of<Sum>(call).loss(softmax, weight) : 0;
  if (has_label) {
    Sum* state = static_cast<Sum*>(call.operands.state);
    state[index] = softmax.peak;
    state[call.label_rows() * width + index] = 1 / softmax.exponentials;
    if (call.operands.reduction == Reduction::kNone) write_entry(call.operands.loss, index, loss);
  }
  const double2 total{block_sum(loss), block_sum(weight)};
  if (threadIdx.x == 0) reinterpret_cast<double2*>(call.totals)[blockIdx.x] = total;
}

template <class Sum>
__global__ void sum_totals(const __grid_constant__ LossCall call) {
  double2 total{};
#pragma unroll 8
  for (int64_t i = threadIdx.x; i < call.label_rows() * call.segments; i += blockDim.x) {
    const double2 part = reinterpret_cast<const double2*>(call.totals)[i];
    total = {total.x + part.x, total.y + part.y};
  }
  total = {block_sum(total.x), block_sum(total.y)};
  if (threadIdx.x > 0) return;
  static_cast<Sum*>(call.operands.state)[2 * call.label_rows() * call.axes[2].out_size] = total.y;
  if (call.operands.reduction == Reduction::kNone) return;
  write_entry(call.operands.loss, 0,
              call.operands.reduction == Reduction::kMean ? total.x / total.y : total.x);
}

/// Adds up, for this thread's label column, the gradients of all rows of labels that read the row
/// (z, y) of the logits.
template <class T, class Sum = SumOf<T>>
__device__ __forceinline__ void sum_label_rows(const LossCall& call, int sample, int first_class,
                                               int z, int y, Bounds labels, Columns<Sum>& shared,
                                               Sum (&sums)[kGroup<Sum>]) {
  const Resizer<T> resizer(call, sample, labels);
  const Row<Sum> planes(call, call.transposed[0], z);
  const Row<Sum> rows(call, call.transposed[1], y);
  const Smoothing<Sum> smoothing = smoothing_of<Sum>(call);
  const int width = call.axes[2].out_size;
  const int64_t label_count = call.label_rows() * width;
  const Sum* state = static_cast<const Sum*>(call.operands.state);
  const Reduction reduction = call.operands.reduction;
  Sum common = reduction == Reduction::kNone ? 1 : read_entry<Sum>(call.operands.loss, 0);
  if (reduction == Reduction::kMean) common /= state[2 * label_count];
  const int x = min(labels.begin + int(threadIdx.x), labels.end - 1);
  Sum spread = 0;
#pragma unroll 1
  for (int plane = planes.start; plane < planes.start + planes.count; ++plane) {
#pragma unroll 1
    for (int row = rows.start; row < rows.start + rows.count; ++row) {
      const Sum tap = planes.weights[plane - planes.start] * rows.weights[row - rows.start];
      if (tap == 0) continue;
      const int64_t index =
          ((int64_t{sample} * call.axes[0].out_size + plane) * call.axes[1].out_size + row) *
              width +
          x;
      const int label = read_label(call, index, false);
      const Sum peak = state[index];
      const Sum inverse = state[label_count + index];
      Sum logits[kGroup<Sum>];
      resizer.resize(first_class, plane, row, shared, logits);
      if (label < 0) continue;
      const Sum grad =
          tap *
          (reduction == Reduction::kNone ? read_entry<Sum>(call.operands.loss, index) : common);
      const Sum weight = class_weight<Sum>(call, label);
      const Sum of_all = grad * smoothing.total(weight) * inverse;
      const Sum of_own = grad * smoothing.kept * weight;
      spread += grad * smoothing.spread;
#pragma unroll
      for (int j = 0; j < kGroup<Sum>; ++j) {
        sums[j] = fma(exponential(logits[j] - peak), of_all, sums[j]);
        if (label - first_class == j) sums[j] -= of_own;
      }
    }
  }
  if (smoothing.spread == 0) return;
#pragma unroll
  for (int j = 0; j < kGroup<Sum>; ++j)
    sums[j] -= spread * class_weight<Sum>(call, min(first_class + j, call.classes - 1));
}

/// A block makes one segment of one row of the gradient, for one group of classes. If the segment's
/// labels take several rounds, it has one column, so each thread carries one quad between them.
template <class T, class Sum = SumOf<T>>
__global__ void __launch_bounds__(kBlockThreads, 3)
    backward(const __grid_constant__ LossCall call) {
  __shared__ Columns<Sum> shared;
  uint32_t rest = blockIdx.x;
  const auto take = [&](uint32_t count) {
    const uint32_t digit = rest % count;
    rest /= count;
    return int(digit);
  };
  const int first_class = take(ceil_div(call.classes, kGroup<Sum>)) * kGroup<Sum>;
  const LossSegment segment = table_at<LossSegment>(call, call.segment_list, take(call.segments));
  const int y = take(call.axes[1].in_size);
  const int z = take(call.axes[0].in_size);
  const int sample = rest;
  const int quad = threadIdx.x % kQuads;
  const int number = first_class + quad * kInQuad<Sum>;
  T* to = static_cast<T*>(call.operands.grad_logits) + sample * call.grad_sample_stride +
          number * call.grad_class_stride + z * call.transposed[0].out_stride +
          y * call.transposed[1].out_stride;
  Quad<Sum> carried = {};
  for (int first = segment.labels.begin; first < segment.labels.end; first += blockDim.x) {
    const int end = min(first + int(blockDim.x), segment.labels.end);
    Sum sums[kGroup<Sum>] = {};
    sum_label_rows<T>(call, sample, first_class, z, y, {first, end}, shared, sums);
    __syncthreads();
#pragma unroll
    for (int j = 0; j < kGroup<Sum>; ++j)
      shared[threadIdx.x][j / kInQuad<Sum>].at[j % kInQuad<Sum>] = sums[j];
    __syncthreads();
    for (int x = segment.made.begin + threadIdx.x / kQuads; x < segment.made.end;
         x += blockDim.x / kQuads) {
      const Row<Sum> taps(call, call.transposed[2], x);
      Quad<Sum> total = first == segment.labels.begin ? Quad<Sum>{} : carried;
      for (int label = max(taps.start, first); label < min(taps.start + taps.count, end); ++label) {
        const Sum weight = taps.weights[label - taps.start];
        const Quad<Sum> values = shared[label - first][quad];
#pragma unroll
        for (int j = 0; j < kInQuad<Sum>; ++j)
          total.at[j] = weight != 0 ? fma(weight, values.at[j], total.at[j]) : total.at[j];
      }
      carried = total;
#pragma unroll
      for (int j = 0; j < kInQuad<Sum>; ++j) {
        if (number + j < call.classes)
          to[j * call.grad_class_stride + x * call.transposed[2].out_stride] =
              narrow<T>(total.at[j]);
      }
    }
  }
}

}  // namespace

void launch_loss(const LossCall& call, Direction direction, cudaStream_t stream) {
  if (call.class_weights != nullptr) sum_class_weights<<<1, kBlockThreads, 0, stream>>>(call);
  visit_float_dtype<__half, __nv_bfloat16>(call.logit_type, [&](auto element) {
    using T = decltype(element);
    using Sum = SumOf<T>;
    if (direction == Direction::kForward) {
      if (call.samples > 0)
        forward<T><<<call.label_rows() * call.segments, call.threads, 0, stream>>>(call);
      sum_totals<Sum><<<1, 1024, 0, stream>>>(call);
    } else if (call.samples > 0) {
      const int64_t rows = int64_t{call.samples} * call.axes[0].in_size * call.axes[1].in_size;
      backward<T>
          <<<rows * call.segments * ceil_div(call.classes, kGroup<Sum>), call.threads, 0, stream>>>(
              call);
    }
  });
}

}  // namespace tenscale::detail::cuda
