// What must hold for every call. It must either be refused before it writes, or write all of its
// result and nothing else, the same way each time.
#pragma once

#include <cstdlib>
#include <functional>
#include <iostream>

#include "arguments.h"

namespace tenscale::fuzz {

/// Small tensors keep the fuzzer at hundreds of calls a second.
constexpr int64_t kMaxElements = 4096;

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

/// False if `call` refuses its arguments. Any other exception is a finding.
bool accepts(const auto& call) {
  try {
    call();
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

using Call = std::function<void(const View& output)>;

/// `again` is another way to make the same call.
inline void check_writes(const Layout& output, const Call& call, const Call& again) {
  Tensor first(output);
  if (!accepts([&] { call(first.view()); })) {
    require(first.memory == Bytes(first.memory.size()), "a refused call writes nothing");
    return;
  }
  Tensor second = first;
  std::ranges::fill(second.memory, 0xFF);
  require(accepts([&] { again(second.view()); }), "what is taken once is taken again");
  for (std::size_t i = 0; i < first.memory.size(); ++i) {
    if (first.is_element[i] != 0) {
      require(first.memory[i] == second.memory[i], "each element gets the same bits every time");
    } else {
      require(first.memory[i] == 0 && second.memory[i] == 0xFF, "gaps are left alone");
    }
  }
}

inline void check_writes(const Layout& output, const Call& call) {
  check_writes(output, call, call);
}

/// Passes over a case that would be slow, as if it had been refused.
inline const Dims& affordable(const Dims& shape) {
  double count = 1;
  for (const int64_t length : shape) count *= static_cast<double>(std::max<int64_t>(length, 1));
  if (count > 4 * kMaxElements) throw std::invalid_argument("too large");
  return shape;
}

// These are in operators_fuzz.cpp.
void fuzz_loss(Arguments& draw);
void fuzz_grid(Arguments& draw);
void fuzz_boxes(Arguments& draw);
void fuzz_pool(Arguments& draw);

}  // namespace tenscale::fuzz
