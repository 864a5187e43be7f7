#include "cuda/plan/byte_tiles.h"

#include <algorithm>

namespace tenscale::detail::cuda {

ByteTables ByteTables::add(const Taps& taps, int64_t in_size, Tables& tables) {
  const Reach reach(taps);
  ByteTables made{{.in_size = static_cast<int32_t>(in_size)}};
  std::vector<Bounds> words(taps.rows());
  for (int64_t row = 0; row < taps.rows(); ++row) {
    words[row] = {static_cast<int32_t>(reach.begin(row) / 4),
                  static_cast<int32_t>(ceil_div(reach.end(row), 4))};
    made.axis.most_words = std::max(made.axis.most_words, words[row].end - words[row].begin);
  }
  std::vector<WordWeights> weights(taps.rows() * made.axis.most_words);
  for (int64_t row = 0; row < taps.rows(); ++row) {
    int64_t at = (row * made.axis.most_words - words[row].begin) * 4 + taps.start(row);
    for (const double exact : taps.weights(row)) {
      const auto weight = static_cast<int32_t>(exact);
      const auto high = static_cast<std::int8_t>((weight + 0x8000) >> 16);
      weights[at / 4].low[at % 4] = static_cast<std::int16_t>(weight);
      weights[at / 4].high[at % 4] = high;
      made.axis.has_high_weights |= high != 0;
      ++at;
    }
  }
  for (int shift = 0; shift < std::ssize(made.tile_words); ++shift) {
    for (int64_t tile = 0; tile << shift < taps.rows(); ++tile) {
      const Span outputs = piece(tile, 1 << shift, taps.rows());
      made.tile_words[shift] =
          std::max(made.tile_words[shift], words[outputs.end - 1].end - words[outputs.begin].begin);
    }
  }
  made.axis.words = tables.add(words);
  made.axis.weights = tables.add(weights);
  return made;
}

ByteTables ByteTables::identity(int64_t size) {
  ByteTables made{{.in_size = static_cast<int32_t>(size), .most_words = 1}};
  for (int shift = 0; shift < std::ssize(made.tile_words); ++shift) {
    made.tile_words[shift] = static_cast<int32_t>(ceil_div(std::min<int64_t>(1 << shift, size), 4));
  }
  return made;
}

std::optional<ByteTiles> plan_byte_tiles(const Geometry& geometry, const ByteTables& columns,
                                         const ByteTables& rows) {
  constexpr int64_t kSharedWords = ByteTiles::kSharedBytes / 4;
  // Four lines for each lane of a warp.
  constexpr int64_t kLinesWanted = 128;
  constexpr double kCostOfBlock = 8192;
  const int64_t channels =
      even_piece(geometry.channels, std::max<int64_t>(kLinesWanted / rows.axis.in_size, 32));
  std::optional<ByteTiles> best;
  double lowest = 0;
  bool has_large = false;
  // Tiles of fewer than 16 outputs a side are tried only while no larger one is the best.
  constexpr int kSmallShift = 4;
  const int largest = static_cast<int>(columns.tile_words.size()) - 1;
  for (int across = largest; across >= (has_large ? kSmallShift : 0); --across) {
    for (int down = largest; down >= (has_large ? kSmallShift : 0); --down) {
      // Odd pitches put the same word of neighbouring lines in different banks.
      const int64_t in_pitch = columns.tile_words[across] | 1;
      const int64_t between_pitch = rows.tile_words[down] | 1;
      const int64_t between = (between_pitch * channels) << across;
      if (between >= kSharedWords) continue;
      const int64_t in_rows = std::min(4 * rows.tile_words[down], rows.axis.in_size);
      const int64_t room = std::min((kSharedWords - between) / (in_pitch * channels), in_rows);
      if (room < 1) continue;
      const int64_t batch = even_piece(in_rows, room);
      const int64_t column_tiles = ceil_div(geometry.columns.out_size, 1 << across);
      const int64_t row_tiles = ceil_div(geometry.rows.out_size, 1 << down);
      const auto staged = static_cast<double>(4 * in_pitch * in_rows * channels);
      const double cost = static_cast<double>(column_tiles * row_tiles) *
                          (staged + kCostOfBlock * static_cast<double>(ceil_div(in_rows, batch))) *
                          (batch * channels < kLinesWanted / 2 ? 1.2 : 1);
      if (best && cost > lowest) continue;
      lowest = cost;
      has_large = std::min(across, down) >= kSmallShift;
      best = ByteTiles{.columns = columns.axis,
                       .rows = rows.axis,
                       .tile_columns = 1 << across,
                       .tile_rows = 1 << down,
                       .tile_channels = channels,
                       .column_tiles = column_tiles,
                       .row_tiles = row_tiles,
                       .channel_tiles = ceil_div(geometry.channels, channels),
                       .batch_rows = static_cast<int32_t>(batch),
                       .in_pitch = static_cast<int32_t>(in_pitch),
                       .between_pitch = static_cast<int32_t>(between_pitch)};
    }
  }
  return best;
}

}  // namespace tenscale::detail::cuda
