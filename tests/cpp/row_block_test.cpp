// Rows that are made side by side.
#include "taps/row_block.h"

#include <algorithm>

#include "methods/family.h"
#include "support/instruction_sets.h"
#include "support/resize_case.h"

namespace tenscale::test {
namespace {

Taps one_by_one(const Rule& rule, Span outputs, int64_t in_size) {
  Taps taps;
  Row row(in_size);
  for (int64_t output = outputs.begin; output < outputs.end; ++output) {
    rule.make_row(output, row);
    taps.append(row.reach().begin, row.weights());
  }
  return taps;
}

bool are_equal(const Taps& a, const Taps& b) {
  if (a.rows() != b.rows() || a.max_count() != b.max_count() ||
      a.total_count() != b.total_count()) {
    return false;
  }
  for (int64_t row = 0; row < a.rows(); ++row) {
    if (a.start(row) != b.start(row) || !std::ranges::equal(a.weights(row), b.weights(row))) {
      return false;
    }
  }
  return true;
}

TEST(RowBlocks, GiveExactlyTheWeightsOfSingleRows) {
  const std::vector<int64_t> lengths{1, 2, 5, 16, 17, 48, 224, 375, 1000};
  int sampled = 0;
  with_each_instruction_set([&] {
    Random random(0);
    for (const Method& method : all_methods()) {
      const MethodSpec& spec = MethodSpec::of(method);
      for (int round = 0; round < 30; ++round) {
        const AxisRequest axis{.in_size = random.among(lengths),
                               .out_size = random.among(lengths),
                               .is_float64 = random.one_in(2),
                               .axis_count = 2};
        Rule rule = spec.family->make_rule(spec, axis);
        if (random.one_in(3)) rule.weight_bits = 14;
        const Span outputs{random.one_in(2) ? 0 : random.between(0, axis.out_size - 1),
                           axis.out_size};
        sampled += rule.fill ? 0 : 1;
        ASSERT_TRUE(are_equal(rule.make_rows(outputs, axis.in_size),
                              one_by_one(rule, outputs, axis.in_size)))
            << method.text() << " from " << axis.in_size << " to " << axis.out_size;
      }
    }
  });
  EXPECT_GT(sampled, 1000);
}

TEST(RowBlocks, RefuseRowsThatFoldOrAreTooLong) {
  RowBlock block;
  EXPECT_FALSE(block.try_adding({.inputs = {-1, 3}}, 100));
  EXPECT_FALSE(block.try_adding({.inputs = {97, 101}}, 100));
  EXPECT_FALSE(block.try_adding({.inputs = {0, RowBlock::kMostTaps + 1}}, 100));
  EXPECT_TRUE(block.try_adding({.inputs = {100 - RowBlock::kMostTaps, 100}}, 100));
  EXPECT_EQ(block.rows, 1);
}

}  // namespace
}  // namespace tenscale::test
