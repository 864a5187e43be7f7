// What the CUDA back end offers to the core. A build without CUDA refuses each of these clearly.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cuda/resize/plan/kernel_plan.h"
#include "problem/batch_problem.h"
#include "problem/formula_problem.h"
#include "problem/label_problem.h"
#include "problem/loss_problem.h"
#include "problem/sample_problem.h"
#include "problem/unpool_problem.h"

namespace tenscale::detail::cuda {

bool is_built();

/// Empty if there is no driver or no GPU.
std::vector<std::string> device_names();

/// Throws an error that says why, unless this build, the driver and the card can run the kernels.
void check_usable(int device);

/// Makes later work on one stream wait for what is queued on another. A graph cannot depend on work
/// outside it, so this does nothing if either is being captured.
void order_streams(const Context& earlier, const Context& later, int device);

std::unique_ptr<Operation> prepare_resize(const ResizeProblem& problem, int device,
                                          const Tuning& tuning = {});

std::unique_ptr<Operation> prepare_formula(const FormulaProblem& problem, int device);
std::unique_ptr<Operation> prepare_labels(const LabelProblem& problem, int device);

void run_ending(const EndingProblem& problem, const Operands& operands, int device,
                const Context& context);

/// Calls `use` with memory for the work that it queues on the context's stream.
void with_scratch(std::size_t bytes, int device, const Context& context,
                  const std::function<void(void*)>& use);

/// Runs `operation` with `bits`, kept on the device, in place of whatever source it is given.
std::unique_ptr<Operation> with_constant_source(std::unique_ptr<Operation> operation,
                                                std::uint64_t bits, int device);

std::unique_ptr<LossPlan> prepare_loss(const LossProblem& problem);

void sample_grid(const GridProblem& problem, int device, const Context& context);
void sample_boxes(const RoiProblem& problem, int device, const Context& context);

void run_batch(const BatchProblem& problem, const Context& context);

BadIndex unpool(const UnpoolProblem& problem, const UnpoolData& data, int device,
                const Context& context);

/// Waits for the stream.
void copy_to_host(void* host, const void* data, std::size_t bytes, int device,
                  const Context& context);

}  // namespace tenscale::detail::cuda
