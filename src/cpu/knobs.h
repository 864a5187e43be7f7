// The CPU's optional mechanisms, and the coefficients of its cost models.
#pragma once

#include "base/knob.h"

namespace tenscale::detail::cpu {

/// Each is worth 3% of a benchmark's mean, or 30% on a model's layer. docs/performance.md has the
/// figures.
struct Mechanisms {
  Knob non_temporal_stores{"non_temporal_stores", 1};
  Knob sequential_prefetch{"sequential_prefetch", 1};
  Knob result_prefetch{"result_prefetch", 1};
  Knob unpool_prefetch{"unpool_prefetch", 1};
  Knob fused_passes{"fused_passes", 1};
};

/// The ways to filter the last axis of floats, in cycles for a vector. "Narrow" is an element that
/// is smaller than the sums.
struct FloatCosts {
  Knob transposing_inputs;
  Knob transposing_narrow_inputs;
  Knob transposing_results;
  Knob transposing_narrow_results;
  Knob widening;
  Knob permuted_tap;
  Knob gathered_tap;
  Knob permuted_piece;
};

/// All are in cycles.
struct Costs {
  FloatCosts avx2{{"avx2.transposing_inputs", 3.5}, {"avx2.transposing_narrow_inputs", 2.2},
                  {"avx2.transposing_results", 6},  {"avx2.transposing_narrow_results", 4},
                  {"avx2.widening", 2.8},           {"avx2.permuted_tap", 2.2},
                  {"avx2.gathered_tap", 2.4},       {"avx2.permuted_piece", 1}};
  FloatCosts avx512{{"avx512.transposing_inputs", 5.8},
                    {"avx512.transposing_narrow_inputs", 2.5},
                    {"avx512.transposing_results", 9.9},
                    {"avx512.transposing_narrow_results", 7.3},
                    {"avx512.widening", 5.9},
                    {"avx512.permuted_tap", 1.4},
                    {"avx512.gathered_tap", 1.7},
                    {"avx512.permuted_piece", 1.9}};

  // For a vector of floats, at either width.
  Knob transposed_tap{"transposed_tap", 0.7};
  Knob transposing_short_results{"transposing_short_results", 40};
  Knob pixel_tap{"pixel_tap", 1.5};
  Knob pixel{"pixel", 3.4};
  Knob shuffled_tap{"shuffled_tap", 1.1};
  Knob gathered_piece{"gathered_piece", 1.5};
  Knob loading_window{"loading_window", 0.7};
  Knob loading_narrow_window{"loading_narrow_window", 1.7};
  /// For each cycle of gathering. It is paid once for all rows of a tile.
  Knob reading_table{"reading_table", 1.5};

  // For 8 bytes of results. A "long" weight has more than 16 bits.
  Knob quad{"quad", 1.2};
  Knob quad_load{"quad_load", 0.9};
  Knob quad_tap{"quad_tap", 0.4};
  Knob quad_long_tap{"quad_long_tap", 0.7};
  Knob ring{"ring", 2.3};
  Knob ring_input{"ring_input", 1.15};
  Knob ring_tap{"ring_tap", 0.2};
  Knob ring_long_tap{"ring_long_tap", 0.48};
  Knob ring_pixel{"ring_pixel", 5};
  Knob ring_pixel_tap{"ring_pixel_tap", 0.3};
  Knob byte_column{"byte_column", 3};
  Knob byte_column_input{"byte_column_input", 1.7};
  Knob byte_column_tap{"byte_column_tap", 0.62};
  Knob byte_column_long_tap{"byte_column_long_tap", 0.85};

  // For a tile. Each contiguous run in a tensor starts with cache misses and ends in a partial
  // vector, and costs as much as a pass over this many bytes.
  Knob run{"run", 9600};
  Knob run_of_whole_lines{"run_of_whole_lines", 2400};
  Knob run_through_cache{"run_through_cache", 30000};
  Knob transposed_output{"transposed_output", 3};
};

inline constinit Mechanisms mechanisms;
inline constinit Costs costs;

}  // namespace tenscale::detail::cpu
