// What the CPU back end offers to the core.
#pragma once

#include <memory>

#include "cpu/tuning.h"
#include "problem/batch_problem.h"
#include "problem/resize_problem.h"
#include "problem/unpool_problem.h"

namespace tenscale::detail::cpu {

std::unique_ptr<Operation> prepare_weighted(const ResizeProblem& problem, const Tuning& tuning);
std::unique_ptr<Operation> prepare_picks(const ResizeProblem& problem, const Tuning& tuning);
std::unique_ptr<Operation> prepare_labels(const ResizeProblem& problem, const Tuning& tuning);

inline std::unique_ptr<Operation> prepare_resize(const ResizeProblem& problem,
                                                 const Tuning& tuning = {}) {
  if (problem.final_step.kind == FinalStep::Kind::kVote) return prepare_labels(problem, tuning);
  return problem.arithmetic == Arithmetic::kCopy ? prepare_picks(problem, tuning)
                                                 : prepare_weighted(problem, tuning);
}

void run_batch(const BatchProblem& problem, const Context& context);

BadIndex unpool(const UnpoolProblem& problem, const UnpoolData& data, const Context& context);

}  // namespace tenscale::detail::cpu
