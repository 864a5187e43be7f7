// An ending on its own, after a resize into scratch memory.
#include "base/parallel.h"
#include "base/scalar.h"
#include "cpu/backend.h"

namespace tenscale::detail::cpu {

void run_ending(const EndingProblem& problem, const Operands& operands, const Context& context) {
  const Tuning tuning;
  const int64_t classes = problem.ending.classes;
  const bool threaded = problem.count * classes * int64_t{sizeof(float)} >= tuning.threaded_bytes;
  parallel_for(problem.count, threaded, context, [&](int64_t begin, int64_t end) {
    visit_type(problem.out_type, [&]<class T>(T /*element*/) {
      for (int64_t i = begin; i < end; ++i) {
        const float* sums = static_cast<const float*>(operands.source) + problem.sums.offset(i);
        static_cast<T*>(operands.destination)[problem.results.offset(i)] =
            narrow<T>(static_cast<float>(tuning.kernels->first_maximum(sums, classes)));
      }
    });
  });
}

}  // namespace tenscale::detail::cpu
