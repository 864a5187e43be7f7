#include "cpu/nearest/row_picker.h"

#include <algorithm>

namespace tenscale::detail::cpu {

bool has_contiguous_rows(const ResizeProblem& problem) {
  return problem.inner.out_stride == 1 && problem.axes.back().out_stride == problem.inner.size;
}

RowPicker::RowPicker(const ResizeProblem& problem, Span outputs, const Tuning& tuning)
    : kernels_(tuning.kernels), element_bytes_(size_of(problem.in_type)), inner_(problem.inner) {
  const ResizedAxis& axis = problem.axes.back();
  pixels_.reserve(outputs.size());
  for (int64_t output = outputs.begin; output < outputs.end; ++output) {
    pixels_.push_back({axis.taps.start(output) * axis.in_stride * element_bytes_,
                       (output - outputs.begin) * axis.out_stride * element_bytes_});
  }
  if (inner_.in_stride != 1 || inner_.out_stride != 1) return;
  const int64_t pixel_bytes = inner_.size * element_bytes_;
  if (has_contiguous_rows(problem) && axis.in_stride == inner_.size) {
    // A whole vector of AVX-512 gains a third on planar rows (fpn_top_down).
    const int64_t widest = pixel_bytes % 2 == 0 ? kernels_->pair_shuffle_bytes : kShuffleBytes;
    for (int64_t width = widest; width >= kShuffleBytes && pixel_bytes < width; width /= 4) {
      for (const int windows_each : {1, 2}) {
        if (!plan_shuffle(axis.in_size * pixel_bytes, {width, windows_each})) continue;
        pixels_ = {};
        return;
      }
    }
  }
  offsets_ = {};
  places_ = {};
  copies_pixels_ = pixel_bytes >= kShuffleBytes;
}

/// Fails if some block of the output needs more windows. No window leaves the input row.
bool RowPicker::plan_shuffle(int64_t row_bytes, Shuffles shape) {
  const int64_t width = shape.width;
  const int64_t pixel_bytes = inner_.size * element_bytes_;
  const int64_t out_bytes = std::ssize(pixels_) * pixel_bytes;
  if (std::min(row_bytes, out_bytes) < width || row_bytes > INT32_MAX) return false;
  offsets_.assign(ceil_div(out_bytes, width) * shape.windows_each, 0);
  places_.assign(offsets_.size() * width, kNoPlace);
  for (int64_t block = 0; block * width < out_bytes; ++block) {
    const int64_t first = std::min(block * width, out_bytes - width);
    int32_t* offsets = &offsets_[block * shape.windows_each];
    const Line* pixel = &pixels_[first / pixel_bytes];
    int64_t within = first % pixel_bytes;
    int used = 0;
    for (int64_t i = 0; i < width; ++i) {
      const int64_t input = pixel->from + within;
      const auto holds = [&](int32_t offset) { return input >= offset && input < offset + width; };
      int32_t* offset = std::find_if(offsets, offsets + used, holds);
      if (offset == offsets + used) {
        if (used++ == shape.windows_each) return false;
        *offset = static_cast<int32_t>(std::min(pixel->from, row_bytes - width));
      }
      places_[(offset - offsets_.data()) * width + i] = static_cast<std::uint8_t>(input - *offset);
      if (++within == pixel_bytes) std::tie(pixel, within) = std::pair(pixel + 1, 0);
    }
  }
  shuffles_ = shape;
  return true;
}

template <class T>
void RowPicker::pick_elements(const Lines& rows) const {
  const Dim inner = inner_;
  for (const Line& row : rows.lines) {
    for (int64_t channel = 0; channel < inner.size; ++channel) {
      const std::byte* from = rows.from + row.from + channel * inner.in_stride * element_bytes_;
      std::byte* to = rows.to + row.to + channel * inner.out_stride * element_bytes_;
      for (const Line& pixel : pixels_) {
        *reinterpret_cast<T*>(to + pixel.to) = *reinterpret_cast<const T*>(from + pixel.from);
      }
    }
  }
}

double RowPicker::cost() const {
  if (!shuffles_) return copies_pixels_ ? 1 : 10;
  return static_cast<double>(shuffles_->windows_each) *
             (shuffles_->width > kShuffleBytes ? 0.6 : 1.5) +
         0.6;
}

void RowPicker::run(const Lines& rows) const {
  if (shuffles_) {
    return kernels_->shuffle(
        rows, {shuffles_->width, shuffles_->windows_each, offsets_.data(), places_.data()});
  }
  if (!copies_pixels_) {
    return visit_size(element_bytes_, [&]<class T>(T /*element*/) { pick_elements<T>(rows); });
  }
  Lines pixels = rows;
  pixels.lines = pixels_;
  pixels.length = inner_.size;
  for (const Line& row : rows.lines) {
    pixels.from = rows.from + row.from;
    pixels.to = rows.to + row.to;
    kernels_->copy(pixels);
  }
}

}  // namespace tenscale::detail::cpu
