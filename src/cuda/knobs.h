// The coefficients of the GPU's cost models, as fitted on an H100.
#pragma once

#include "base/knob.h"

namespace tenscale::detail::cuda {

/// A cost is in the time that a copy takes to move one byte, so that a cost divided by a call's
/// bytes is its time in floors. A "factor" has no unit.
struct Costs {
  // The staged kernel.
  Knob block{"block", 17500};
  /// The card is partly idle during the first and the last blocks, for as long as this many take
  /// on each multiprocessor.
  Knob idle_blocks{"idle_blocks", 3.18};
  Knob run{"run", 23};
  Knob run_byte{"run_byte", 1.14};
  Knob short_run_byte{"short_run_byte", 0.49};
  Knob uneven_input_run{"uneven_input_run", 26};
  Knob uneven_output_run{"uneven_output_run", 72};
  Knob single_element{"single_element", 19};
  Knob skipped_byte{"skipped_byte", 0.83};
  Knob warp{"warp", 558};
  Knob warp_step_byte{"warp_step_byte", 28};
  Knob step_in_series{"step_in_series", 158};
  Knob pair_factor{"pair_factor", 0.62};

  // Contract.
  Knob contract_lane{"contract_lane", 5};
  Knob contract_run{"contract_run", 17};
  Knob contract_load_in_series{"contract_load_in_series", 0.2e6};
  Knob contract_step_in_series{"contract_step_in_series", 1.5e6};
  Knob contract_narrow_factor{"contract_narrow_factor", 1.55};

  // The estimate that staged must beat to replace contract.
  /// Contract's blocks are long, so a small problem pays for a partly filled last wave.
  Knob last_wave{"last_wave", 72e6};
  /// Staged has no instance of its own for some types, and is then slower than it estimates.
  Knob mixed_factor{"mixed_factor", 0.7};
  Knob interleaved_factor{"interleaved_factor", 1.13};
  Knob interleaved_narrow_factor{"interleaved_narrow_factor", 1.7};
  Knob wide_band_factor{"wide_band_factor", 1.3};
  Knob wide_band_depth_factor{"wide_band_depth_factor", 1.8};
  Knob few_lanes_factor{"few_lanes_factor", 1.3};

  // The same to replace expand.
  Knob very_slow_factor{"very_slow_factor", 12};
  Knob expand_depth_factor{"expand_depth_factor", 5.6};
  Knob half_plane_factor{"half_plane_factor", 0.51};
  Knob half_wide_band_factor{"half_wide_band_factor", 3.2};
  Knob half_one_axis_factor{"half_one_axis_factor", 1.8};
  Knob half_one_axis_interleaved_factor{"half_one_axis_interleaved_factor", 3};

  // Two stages, and how clearly they must win against each kernel.
  Knob scratch_byte{"scratch_byte", 2.45};
  Knob round{"round", 21e6};
  Knob two_stages_factor{"two_stages_factor", 1.15};
  Knob two_stages_narrow_factor{"two_stages_narrow_factor", 1.4};
  Knob against_contract_factor{"against_contract_factor", 1.05};
  Knob against_staged_factor{"against_staged_factor", 1.7};
};

inline constinit Costs costs;

}  // namespace tenscale::detail::cuda
