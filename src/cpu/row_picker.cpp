#include "cpu/row_picker.h"

#include <algorithm>

namespace tenscale::detail::cpu {

bool has_contiguous_rows(const ResizeProblem& problem) {
  return problem.inner.out_stride == 1 && problem.axes.back().out_stride == problem.inner.size;
}

RowPicker::RowPicker(const ResizeProblem& problem, Span outputs, const KernelSet& kernels)
    : kernels_(&kernels), element_bytes_(size_of(problem.in_type)), inner_(problem.inner) {
  const ResizedAxis& axis = problem.axes.back();
  pixels_.reserve(outputs.size());
  for (int64_t output = outputs.begin; output < outputs.end; ++output) {
    pixels_.push_back({axis.taps.start(output) * axis.in_stride * element_bytes_,
                       (output - outputs.begin) * axis.out_stride * element_bytes_});
  }
  if (inner_.in_stride != 1 || inner_.out_stride != 1) return;
  copies_pixels_ = inner_.size * element_bytes_ >= kShuffleBytes;
  if (copies_pixels_ || !has_contiguous_rows(problem) || axis.in_stride != inner_.size) return;
  const int64_t row_bytes = axis.in_size * inner_.size * element_bytes_;
  for (const int windows_each : {1, 2}) {
    if (!plan_shuffle(row_bytes, windows_each)) continue;
    windows_each_ = windows_each;
    pixels_ = {};
    return;
  }
  windows_ = {};
}

/// Fails if some 16 bytes of the output need more windows. No window leaves the input row.
bool RowPicker::plan_shuffle(int64_t row_bytes, int windows_each) {
  const int64_t pixel_bytes = inner_.size * element_bytes_;
  const int64_t out_bytes = std::ssize(pixels_) * pixel_bytes;
  if (std::min(row_bytes, out_bytes) < kShuffleBytes || row_bytes > INT32_MAX) return false;
  ShuffleWindow unused{};
  unused.picks.fill(ShuffleWindow::kNone);
  windows_.assign(ceil_div(out_bytes, kShuffleBytes) * windows_each, unused);
  for (int64_t block = 0; block * kShuffleBytes < out_bytes; ++block) {
    const int64_t first = std::min(block * kShuffleBytes, out_bytes - kShuffleBytes);
    ShuffleWindow* windows = &windows_[block * windows_each];
    const Line* pixel = &pixels_[first / pixel_bytes];
    int64_t within = first % pixel_bytes;
    int used = 0;
    for (int64_t i = 0; i < kShuffleBytes; ++i) {
      const int64_t input = pixel->from + within;
      const auto holds = [&](const ShuffleWindow& window) {
        return input >= window.offset && input < window.offset + kShuffleBytes;
      };
      ShuffleWindow* window = std::find_if(windows, windows + used, holds);
      if (window == windows + used) {
        if (used++ == windows_each) return false;
        window->offset = static_cast<int32_t>(std::min(pixel->from, row_bytes - kShuffleBytes));
      }
      window->picks[i] = static_cast<std::uint8_t>(input - window->offset);
      if (++within == pixel_bytes) std::tie(pixel, within) = std::pair(pixel + 1, 0);
    }
  }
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

void RowPicker::run(const Lines& rows) const {
  if (windows_each_ > 0) return kernels_->shuffle(rows, windows_.data(), windows_each_);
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
