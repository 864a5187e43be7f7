// What the CPU back end offers to the core. Each operator has a folder of its own.
#pragma once

#include <memory>

#include "cpu/tuning.h"
#include "problem/batch_problem.h"
#include "problem/formula_problem.h"
#include "problem/label_problem.h"
#include "problem/loss_problem.h"
#include "problem/resize_problem.h"
#include "problem/sample_problem.h"
#include "problem/unpool_problem.h"

namespace tenscale::detail::cpu {

std::unique_ptr<Operation> prepare_weighted(const ResizeProblem& problem, const Tuning& tuning);
std::unique_ptr<Operation> prepare_picks(const ResizeProblem& problem, const Tuning& tuning);

inline std::unique_ptr<Operation> prepare_resize(const ResizeProblem& problem,
                                                 const Tuning& tuning = {}) {
  return problem.arithmetic == Arithmetic::kCopy ? prepare_picks(problem, tuning)
                                                 : prepare_weighted(problem, tuning);
}

std::unique_ptr<Operation> prepare_formula(const FormulaProblem& problem);
std::unique_ptr<Operation> prepare_labels(const LabelProblem& problem);

/// Only for an argmax over classes that follow one another. A tile ends faster in any other case.
void run_ending(const EndingProblem& problem, const Operands& operands, const Context& context);

std::unique_ptr<LossPlan> prepare_loss(const LossProblem& problem);

void sample_grid(const GridProblem& problem, const Context& context);
void sample_boxes(const RoiProblem& problem, const Context& context);

void run_batch(const BatchProblem& problem, const Context& context);

BadIndex unpool(const UnpoolProblem& problem, const UnpoolData& data, const Context& context);

}  // namespace tenscale::detail::cpu
