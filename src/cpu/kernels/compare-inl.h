// The endings that compare floats. Included once for each instruction set.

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

int64_t first_maximum(const float* values, int64_t count) {
  const hn::ScalableTag<float> d;
  if (count < kLanes<float>) {
    int64_t winner = 0;
    for (int64_t i = 1; i < count; ++i) winner = beats(values[i], values[winner]) ? i : winner;
    return winner;
  }
  const auto start = [&](int64_t i) { return std::min(i, count - kLanes<float>); };
  auto best = LoadU(d, values);
  auto is_number = Eq(best, best);
  for (int64_t i = kLanes<float>; i < count; i += kLanes<float>) {
    const auto some = LoadU(d, values + start(i));
    best = Max(best, some);
    is_number = And(is_number, Eq(some, some));
  }
  if (!AllTrue(d, is_number)) {
    return std::find_if(values, values + count, [](float v) { return std::isnan(v); }) - values;
  }
  best = MaxOfLanes(d, best);
  for (int64_t i = 0;; i += kLanes<float>) {
    const intptr_t lane = FindFirstTrue(d, Eq(LoadU(d, values + start(i)), best));
    if (lane >= 0) return start(i) + lane;
  }
}
