// The loss and its gradient. A thread owns one column of labels and walks down some of its rows,
// with the resized logits of a group of classes in its registers.
#include "cuda/loss/softmax.cuh"

namespace tenscale::detail::cuda {
namespace {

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

/// The resized logits of `kCount` classes of one sample, in one column of labels.
template <class T, int kCount, class Sum = SumOf<T>>
class Resizer {
 public:
  __device__ Resizer(const LossCall& call, int sample, int first_class, const Row<Sum>& columns)
      : call_(call),
        first_(static_cast<const T*>(call.operands.logits) + sample * call.sample_stride +
               first_class * call.class_stride),
        columns_(columns),
        classes_(call.classes - first_class) {}

  /// Classes past the last are minus infinity.
  __device__ __forceinline__ void resize(const Row<Sum>& planes, int y, Sum (&logits)[kCount]) {
    const Row<Sum> rows(call_, call_.axes[1], y);
    planes.count == 1 && rows.count == 2 ? blend(planes, rows, logits) : sum(planes, rows, logits);
    if (classes_ >= kCount && !call_.has_negative_taps) return;
#pragma unroll
    for (int j = 0; j < kCount; ++j) {
      // Negative taps turn a class of minus infinity into NaN or plus infinity, which is undone.
      if (j >= classes_ || (call_.has_negative_taps && !(logits[j] < INFINITY) &&
                            widen<Sum>(first_[j * call_.class_stride]) == -INFINITY))
        logits[j] = -INFINITY;
    }
  }

 private:
  __device__ __forceinline__ void filter(int plane, int row, Sum (&sums)[kCount]) const {
    const Axis* axes = call_.axes;
    const T* column = first_ + plane * axes[0].in_stride + row * axes[1].in_stride +
                      columns_.start * axes[2].in_stride;
#pragma unroll
    for (Sum& sum : sums) sum = 0;
#pragma unroll 1
    for (int k = 0; k < columns_.count; ++k, column += axes[2].in_stride) {
      const Sum weight = columns_.weights[k];
      const T* from = column;
      T values[kCount] = {};
#pragma unroll
      for (int j = 0; j < kCount; ++j, from += call_.class_stride) {
        // Hiding the address keeps the compiler from holding every class's offset in registers.
        asm volatile("" : "+l"(from));
        if (j < classes_) values[j] = __ldg(from);
      }
      if (weight == 0) continue;
#pragma unroll
      for (int j = 0; j < kCount; ++j) sums[j] = fma(weight, widen<Sum>(values[j]), sums[j]);
    }
  }

  /// This uses the registers of the held rows, so that a thread needs no more of them.
  __device__ __forceinline__ void sum(const Row<Sum>& planes, const Row<Sum>& rows,
                                      Sum (&logits)[kCount]) {
    held_plane_ = -1;
#pragma unroll
    for (Sum& logit : logits) logit = 0;
#pragma unroll 1
    for (int z = 0; z < planes.count; ++z) {
#pragma unroll 1
      for (int y = 0; y < rows.count; ++y) {
        const Sum weight = planes.weights[z] * rows.weights[y];
        if (weight == 0) continue;
        filter(planes.start + z, rows.start + y, lower_);
#pragma unroll
        for (int j = 0; j < kCount; ++j) logits[j] = fma(weight, lower_[j], logits[j]);
      }
    }
  }

  /// Gives the bits of `sum`. Neighbouring rows of an enlargement mostly lie between the same two
  /// input rows, so those stay held. The taps at the ends of a row are never zero.
  __device__ __forceinline__ void blend(const Row<Sum>& planes, const Row<Sum>& rows,
                                        Sum (&logits)[kCount]) {
    const int moved = planes.start == held_plane_ ? rows.start - held_row_ : 2;
#pragma unroll 1
    for (int row = moved == 0 ? 2 : moved == 1 ? 1 : 0; row < 2; ++row) {
#pragma unroll
      for (int j = 0; j < kCount; ++j) upper_[j] = lower_[j];
      filter(planes.start, rows.start + row, lower_);
    }
    held_plane_ = planes.start;
    held_row_ = rows.start;
    const Sum of_upper = planes.weights[0] * rows.weights[0];
    const Sum of_lower = planes.weights[0] * rows.weights[1];
#pragma unroll
    for (int j = 0; j < kCount; ++j) logits[j] = fma(of_lower, lower_[j], of_upper * upper_[j]);
  }

  const LossCall& call_;
  const T* first_;
  Row<Sum> columns_;
  int classes_;
  int held_plane_ = -1;
  int held_row_ = 0;
  Sum upper_[kCount];
  Sum lower_[kCount] = {};
};

__global__ void sum_class_weights(const __grid_constant__ LossCall call) {
  double sum = 0;
  for (int number = threadIdx.x; number < call.classes; number += blockDim.x)
    sum += class_weight<double>(call, number);
  sum = block_sum(sum);
  if (threadIdx.x == 0) *call.class_weights = sum;
}

/// A block takes one segment of one strip of rows.
template <class T, class Sum = SumOf<T>>
__global__ void __launch_bounds__(kBlockThreads, 3) forward(const __grid_constant__ LossCall call) {
  __shared__ Running<Sum> all_running[kLossStripBytes / sizeof(Sum)][kBlockThreads];
  const int width = call.axes[2].out_size;
  const uint32_t strip = blockIdx.x / call.segments;
  const uint32_t plane = strip / call.strips;
  const int sample = plane / call.axes[0].out_size;
  const int top = strip % call.strips * std::size(all_running);
  const int x = blockIdx.x % call.segments * blockDim.x + threadIdx.x;
  const int count = x < width ? min(int(std::size(all_running)), call.axes[1].out_size - top) : 0;
  const Row<Sum> planes(call, call.axes[0], plane % call.axes[0].out_size);
  const Row<Sum> columns(call, call.axes[2], min(x, width - 1));
  for (int i = 0; i < count; ++i) all_running[i][threadIdx.x] = Running<Sum>::start();

  Sum earlier_weights = 0;
  for (int first = 0; first < call.classes; first += kGroup<Sum>) {
    Resizer<T, kGroup<Sum>> resizer(call, sample, first, columns);
    Sum weights = 0;
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      Sum logits[kGroup<Sum>];
      resizer.resize(planes, top + i, logits);
      weights = add_group(call, first, logits, earlier_weights, all_running[i][threadIdx.x]);
    }
    earlier_weights += weights;
  }

  double2 total{};
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const auto logit_of = [&](int label) {
      Sum own[1];
      Resizer<T, 1>(call, sample, label, columns).resize(planes, top + i, own);
      return own[0];
    };
    const int64_t index = (int64_t{plane} * call.axes[1].out_size + top + i) * width + x;
    finish_label(call, index, all_running[i][threadIdx.x], logit_of, total);
  }
  store_block_total(call, total);
}

template <class Sum>
__global__ void sum_totals(const __grid_constant__ LossCall call) {
  double2 total{};
#pragma unroll 8
  for (int64_t i = threadIdx.x; i < call.forward_blocks; i += blockDim.x) {
    const double2 part = reinterpret_cast<const double2*>(call.totals)[i];
    total = {total.x + part.x, total.y + part.y};
  }
  total = {block_sum(total.x), block_sum(total.y)};
  if (threadIdx.x > 0) return;
  static_cast<Sum*>(call.operands.state)[2 * call.labels] = total.y;
  if (call.operands.reduction == Reduction::kNone) return;
  write_entry(call.operands.loss, 0,
              call.operands.reduction == Reduction::kMean ? total.x / total.y : total.x);
}

/// Adds up, for the column `x` of labels, the gradients of all their rows that read the row (z, y)
/// of the logits.
template <class T, class Sum = SumOf<T>>
__device__ __forceinline__ void sum_label_rows(const LossCall& call, int sample, int first_class,
                                               int z, int y, int x, Sum (&sums)[kGroup<Sum>]) {
  Resizer<T, kGroup<Sum>> resizer(call, sample, first_class, {call, call.axes[2], x});
  const Row<Sum> planes(call, call.transposed[0], z);
  const Row<Sum> rows(call, call.transposed[1], y);
  const Smoothing<Sum> smoothing = smoothing_of<Sum>(call);
  const int width = call.axes[2].out_size;
  const Sum common = common_gradient<Sum>(call);
  Sum spread = 0;
#pragma unroll 1
  for (int plane = planes.start; plane < planes.start + planes.count; ++plane) {
    const Row<Sum> its_planes(call, call.axes[0], plane);
    const Sum of_plane = planes.weights[plane - planes.start];
    const int64_t top = (int64_t{sample} * call.axes[0].out_size + plane) * call.axes[1].out_size;
    int64_t index = (top + rows.start) * width + x;
#pragma unroll 1
    for (int row = 0; row < rows.count; ++row, index += width) {
      const Sum tap = of_plane * rows.weights[row];
      LabelGradient<Sum> gradient(call, index);
      Sum logits[kGroup<Sum>];
      resizer.resize(its_planes, rows.start + row, logits);
      if (gradient.label < 0 || tap == 0) continue;
      gradient.scale(call, smoothing, index, common, tap);
      spread += gradient.spread;
#pragma unroll
      for (int j = 0; j < kGroup<Sum>; ++j)
        sums[j] += gradient(logits[j], gradient.label - first_class == j);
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
__global__ void __launch_bounds__(kBlockThreads, 2)
    backward(const __grid_constant__ LossCall call) {
  __shared__ Quad<Sum> shared[kBlockThreads][kQuads];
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
  T* to = static_cast<T*>(call.operands.grad_logits) + sample * call.grad_sample_stride +
          z * call.transposed[0].out_stride + y * call.transposed[1].out_stride;
  const int made = segment.made.end - segment.made.begin;
  // Neighbouring threads store neighbouring columns, unless their labels would share banks.
  const bool by_columns =
      call.grad_class_stride != 1 && segment.labels.end - segment.labels.begin < 2 * made;
  Quad<Sum> carried = {};
  for (int first = segment.labels.begin; first < segment.labels.end; first += blockDim.x) {
    const int end = min(first + int(blockDim.x), segment.labels.end);
    Sum sums[kGroup<Sum>] = {};
    if (first + threadIdx.x < end)
      sum_label_rows<T>(call, sample, first_class, z, y, first + threadIdx.x, sums);
    if (first > segment.labels.begin) __syncthreads();
#pragma unroll
    for (int j = 0; j < kGroup<Sum>; ++j)
      shared[threadIdx.x][j / kInQuad<Sum>].at[j % kInQuad<Sum>] = sums[j];
    __syncthreads();
    for (int item = threadIdx.x; item < made * kQuads; item += blockDim.x) {
      const int quad = by_columns ? (item >= made) + (item >= 2 * made) : item % kQuads;
      const int x = segment.made.begin + (by_columns ? item - quad * made : item / kQuads);
      const int number = first_class + quad * kInQuad<Sum>;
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
          to[(number + j) * call.grad_class_stride + x * call.transposed[2].out_stride] =
              narrow<T>(total.at[j]);
      }
    }
  }
}

}  // namespace

void launch_loss(const LossCall& call, Direction direction, cudaStream_t stream) {
  if (call.class_weights != nullptr) sum_class_weights<<<1, kBlockThreads, 0, stream>>>(call);
  if (call.labels > 0 && !call.resizes) launch_plain_loss(call, direction, stream);
  visit_float_dtype<__half, __nv_bfloat16>(call.logit_type, [&](auto element) {
    using T = decltype(element);
    using Sum = SumOf<T>;
    const bool resizes = call.samples > 0 && call.resizes;
    if (direction == Direction::kForward) {
      if (resizes) forward<T><<<call.forward_blocks, call.threads, 0, stream>>>(call);
      sum_totals<Sum><<<1, 1024, 0, stream>>>(call);
    } else if (resizes) {
      const int64_t rows = int64_t{call.samples} * call.axes[0].in_size * call.axes[1].in_size;
      backward<T>
          <<<rows * call.segments * ceil_div(call.classes, kGroup<Sum>), call.threads, 0, stream>>>(
              call);
    }
  });
}

}  // namespace tenscale::detail::cuda
