// The final steps that compare floats. Included once for each instruction set.

void keep_larger(const float* values, float number, float* best, float* winners, int64_t count) {
  const hn::ScalableTag<float> d;
  for (int64_t i = 0; i < count; i += kLanes<float>) {
    const auto value = Load(d, values + i);
    const auto held = Load(d, best + i);
    const auto wins = AndNot(Le(value, held), Eq(held, held));
    Store(IfThenElse(wins, value, held), d, best + i);
    Store(IfThenElse(wins, Set(d, number), Load(d, winners + i)), d, winners + i);
  }
}

void mark_above(float* values, float threshold, int64_t count) {
  const hn::ScalableTag<float> d;
  for (int64_t i = 0; i < count; i += kLanes<float>) {
    Store(IfThenElseZero(Gt(Load(d, values + i), Set(d, threshold)), Set(d, 1)), d, values + i);
  }
}
