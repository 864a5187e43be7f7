#include "taps/rule.h"

namespace tenscale::detail {

void Rule::make_row(int64_t output, Row& row) const {
  row.clear();
  if (fill) {
    fill(output, row);
  } else {
    const Sampling at = sampling(output, row.in_size());
    row.add_all(at.inputs, [&](int64_t j) { return filter(at.ruler.distance(at.place(j))); });
    row.normalize();
  }
  if (weight_bits) row.quantize(*weight_bits);
}

Taps Rule::make_rows(Span outputs, int64_t in_size) const {
  const auto taps_each =
      static_cast<int64_t>(std::min(std::ceil(width), static_cast<double>(in_size)));
  Taps taps;
  taps.reserve(outputs.size(), outputs.size() * taps_each);
  Row row(in_size);
  for (int64_t output = outputs.begin; output < outputs.end; ++output) {
    make_row(output, row);
    taps.append(row.reach().begin, row.weights());
  }
  return taps;
}

}  // namespace tenscale::detail
