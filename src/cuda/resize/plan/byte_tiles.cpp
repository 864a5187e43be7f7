#include "cuda/resize/plan/byte_tiles.h"

#include <algorithm>

namespace tenscale::detail::cuda {
namespace {

/// `span_of(n)` bounds the inputs of n neighbouring outputs.
template <class SpanOf>
ByteTables cut_into_groups(int64_t in_size, int64_t out_size, SpanOf span_of) {
  // A group has fewer outputs if their inputs would leave too little room for the rest of a tile.
  constexpr int64_t kMostInputs = 512;
  ByteTables made{{static_cast<int32_t>(in_size), static_cast<int32_t>(out_size)}};
  ByteAxis& axis = made.axis;
  while (axis.group_outputs > 1 && span_of(axis.group_outputs) > kMostInputs) {
    axis.group_outputs /= 2;
  }
  axis.groups = static_cast<int32_t>(ceil_div(out_size, axis.group_outputs));
  for (int64_t i = 0; i < ByteTables::kMostGroups; ++i) {
    made.spans.at(i) = static_cast<int32_t>(span_of((i + 1) * axis.group_outputs));
  }
  axis.steps = static_cast<int32_t>(ceil_div(made.spans[0], ByteAxis::kStepInputs));
  return made;
}

Bounds inputs_of(const Reach& reach, Span outputs) {
  const int64_t end = reach.end(outputs.end - 1);
  return {static_cast<int32_t>(std::min(reach.begin(outputs.begin), end) / 4 * 4),
          static_cast<int32_t>(end)};
}

/// The most inputs of any `length` outputs that start at a multiple of `length`.
int32_t widest_span(const Reach& reach, int64_t length, int64_t outputs) {
  int32_t widest = 1;
  for (int64_t index = 0; index * length < outputs; ++index) {
    const Bounds inputs = inputs_of(reach, piece(index, length, outputs));
    widest = std::max(widest, inputs.end - inputs.begin);
  }
  return widest;
}

/// With an odd multiple of 16, the eight lines that a warp reads at once lie in different banks.
int64_t pitch_for(int64_t bytes) { return round_up(bytes, 16) | 16; }

/// The most groups, up to `most`, that satisfy `fits`, evened out over the axis. At least one.
template <class Fits>
int32_t groups_per_tile(const ByteAxis& axis, int32_t most, Fits fits) {
  int32_t groups = 1;
  while (groups < std::min(most, ByteTables::kMostGroups) && fits(groups + 1)) ++groups;
  return static_cast<int32_t>(even_piece(axis.groups, groups));
}

bool plan_with_channels(const ByteTables& columns, const ByteTables& rows, int32_t channels,
                        ByteCall& call) {
  // These timed best on clip_preprocess_u8, frame_shrink_u8 and preprocess.
  constexpr int32_t kLinesWanted = 96;
  constexpr int32_t kLongestLine = 304;
  constexpr int64_t kHalf = ByteCall::kSharedBytes / 2;
  // A group's last step may read this far past the end of the last line.
  constexpr int64_t kSlack = ByteAxis::kStepInputs;

  const int32_t lines_per_group = columns.axis.group_outputs * channels;
  call.column_groups =
      groups_per_tile(columns.axis, kLinesWanted / lines_per_group, [&](int count) {
        return columns.spans[count - 1] <= kLongestLine &&
               count * lines_per_group * pitch_for(rows.spans[0]) <= kHalf;
      });
  const int64_t lines = round_up(int64_t{call.column_groups} * lines_per_group, 8);
  const int64_t result_pitch = pitch_for(lines);
  const auto between = [&](int count) { return lines * pitch_for(rows.spans[count - 1]) + kSlack; };
  const auto results = [&](int count) { return result_pitch * count * rows.axis.group_outputs; };
  call.row_groups = groups_per_tile(rows.axis, ByteTables::kMostGroups, [&](int count) {
    return std::max(between(count), results(count)) <= kHalf;
  });

  const int64_t room = ByteCall::kSharedBytes - between(call.row_groups) - kSlack;
  const int64_t in_pitch = pitch_for(columns.spans[call.column_groups - 1]);
  const int64_t octets = room / (8 * in_pitch * channels);
  if (octets < 1 || results(call.row_groups) > room) return false;
  const int64_t in_rows = rows.spans[call.row_groups - 1];
  const int64_t unit = octets < ByteCall::kOctetsAtOnce ? 1 : ByteCall::kOctetsAtOnce;
  call.batch_rows =
      static_cast<int32_t>(8 * unit * even_piece(ceil_div(in_rows, 8 * unit), octets / unit));
  call.in_pitch = static_cast<int32_t>(in_pitch);
  call.between_pitch = static_cast<int32_t>(pitch_for(in_rows));
  call.result_pitch = static_cast<int32_t>(result_pitch);
  call.between_bytes = static_cast<int32_t>(between(call.row_groups));
  call.tile_channels = channels;
  call.column_tiles = ceil_div(columns.axis.groups, call.column_groups);
  call.row_tiles = ceil_div(rows.axis.groups, call.row_groups);
  call.channel_tiles = ceil_div(call.channels, channels);
  return true;
}

}  // namespace

ByteTables ByteTables::add(const Taps& taps, int64_t in_size, Tables& tables) {
  const Reach reach(taps);
  ByteTables made = cut_into_groups(in_size, taps.rows(), [&](int64_t outputs) {
    return widest_span(reach, outputs, taps.rows());
  });
  ByteAxis& axis = made.axis;
  constexpr double kMostInTwoDigits = 127 * 257;
  const double largest = taps.largest_magnitude();
  axis.digits = largest <= kMostInTwoDigits ? 2 : 3;
  constexpr double kMostInThreeDigits = 127 * 65793;
  constexpr int64_t kMostBytes = 16 << 20;
  made.is_usable = largest <= kMostInThreeDigits && axis.groups * axis.group_bytes() <= kMostBytes;
  if (!made.is_usable) return made;

  std::vector<Bounds> inputs(axis.groups);
  std::vector<std::byte> weights(axis.groups * axis.group_bytes());
  for (int64_t group = 0; group < axis.groups; ++group) {
    const Span outputs = piece(group, axis.group_outputs, taps.rows());
    inputs[group] = inputs_of(reach, outputs);
    for (int64_t output = outputs.begin; output < outputs.end; ++output) {
      auto input = static_cast<int>(taps.start(output) - inputs[group].begin);
      for (const double weight : taps.weights(output)) {
        axis.put_weight(&weights[group * axis.group_bytes()],
                        static_cast<int>(output - outputs.begin), input++,
                        static_cast<int32_t>(weight));
      }
    }
  }
  axis.inputs = tables.add(inputs);
  axis.weights = tables.add(weights);
  return made;
}

ByteTables ByteTables::identity(int64_t size, Tables& tables) {
  const ByteAxis first = add(Taps::identity(ByteAxis::kMostOutputs), size, tables).axis;
  ByteTables made =
      cut_into_groups(size, size, [&](int64_t count) { return std::min(count, size); });
  made.axis.is_identity = true;
  made.axis.digits = first.digits;
  made.axis.weights = first.weights;
  return made;
}

ByteTables ByteTables::reserve(const SlidingFilter& formula, int64_t in_size, int64_t out_size,
                               TableOffset& end) {
  ByteTables made = cut_into_groups(in_size, out_size, [&](int64_t outputs) {
    // One input is for the rounding of the two ends, and three for the alignment of the first.
    const double span = static_cast<double>(outputs - 1) * formula.step() + formula.width() + 4.01;
    return std::min(static_cast<int64_t>(span), in_size);
  });
  ByteAxis& axis = made.axis;
  axis.inputs = end;
  axis.weights = end + round_up(axis.groups * int64_t{sizeof(Bounds)}, Tables::kAlignment);
  end = axis.weights + axis.groups * axis.group_bytes();
  return made;
}

bool plan_byte_tiles(const ByteTables& columns, const ByteTables& rows, ByteCall& call) {
  if (!columns.is_usable || !rows.is_usable) return false;
  call.columns = columns.axis;
  call.rows = rows.axis;
  constexpr int32_t kMostChannels = 32;
  for (int32_t most = std::min(call.channels, kMostChannels); most > 0; most /= 2) {
    const auto channels = static_cast<int32_t>(even_piece(call.channels, most));
    if (plan_with_channels(columns, rows, channels, call)) return true;
  }
  return false;
}

}  // namespace tenscale::detail::cuda
