// The vector kernels, as plain functions that are compiled once for each instruction set.
#pragma once

#include "cpu/kernels/along.h"

namespace tenscale::detail::cpu {

struct KernelSet {
  const char* instruction_set;
  int64_t vector_bytes;
  /// The width that `shuffle` takes beside kShuffleBytes, if bytes move in aligned pairs.
  int64_t pair_shuffle_bytes;

  /// Makes each output line as a weighted sum of input lines.
  void (*across)(const Lines& lines, const AcrossTaps& taps);
  /// The same along two dimensions in turn, each with few taps. Both types are that of the sums,
  /// and each line of results is whole cache lines.
  void (*across_twice)(const Lines& lines, const AcrossTaps& first, const AcrossTaps& second);
  /// Resizes each line, of bytes or of what `along_takes`. Null without vectors.
  void (*along)(const Lines& lines, const AlongTaps& taps);
  /// Writes element j of line i to row j, column i of a dense matrix. The number of lines is a
  /// multiple of a vector's lanes.
  void (*lines_to_columns)(const Lines& lines);
  /// The inverse.
  void (*columns_to_lines)(const Lines& lines);
  /// `lines_to_columns` and `across` in one, for bytes. Null without vectors.
  void (*bytes_to_columns)(const Lines& lines, const ColumnTaps& taps);
  /// Changes the type, from or to that of the sums.
  void (*convert)(const Lines& lines, DType sum_type);
  void (*copy)(const Lines& lines);
  void (*shuffle)(const Lines& lines, const Shuffles& table);
  /// These two take dense scratch memory, and round `count` up to whole vectors.
  /// Where a value `beats` the best so far, it becomes the best and `number` the winner.
  void (*keep_larger)(const float* values, float number, float* best, float* winners,
                      int64_t count);
  /// Replaces each value by 1 if it exceeds `threshold`, and else by 0.
  void (*mark_above)(float* values, float threshold, int64_t count);
  /// The index of the first value that no other `beats`.
  int64_t (*first_maximum)(const float* values, int64_t count);
  void (*fence)();
};

/// For the best instruction set that the processor has.
const KernelSet& best_kernels();

}  // namespace tenscale::detail::cpu
