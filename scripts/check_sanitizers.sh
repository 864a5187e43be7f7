#!/usr/bin/env bash
# Runs the C++ tests under Clang's sanitizers, and then fuzzes the public API for FUZZ_SECONDS.
# The arguments choose among the checks.
source "$(dirname "$0")/checks.sh"
all=(address thread fuzz)
need_packages clang libclang-rt-dev llvm libgtest-dev
export UBSAN_OPTIONS=print_stacktrace=1

# The tests and the fuzzer share this build. Tracing comparisons would slow the kernels severalfold.
# They are compiled for this processor only, because all instruction sets take over 15 minutes.
configure_address() {
  configure address "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all \
    -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-coverage=trace-cmp \
    -march=native -DHWY_COMPILE_ONLY_STATIC" \
    -DCMAKE_CXX_COMPILER=clang++ -DTENSCALE_FUZZ=ON
}

check_address() {
  configure_address
  run_tests address
}

check_thread() {
  # Threads do not depend on the instruction set, so the kernels that compile fastest will do.
  configure thread "-O1 -gline-tables-only -fsanitize=thread -DHWY_COMPILE_ONLY_SCALAR" \
    -DCMAKE_CXX_COMPILER=clang++
  TSAN_OPTIONS="halt_on_error=1 die_after_fork=0" run_tests thread -E HasVectors
}

check_fuzz() {
  configure_address
  local build=$checks/address
  cmake --build "$build" --target tenscale_fuzz
  mkdir -p "$build/corpus"
  "$build/tests/fuzz/tenscale_fuzz" "$build/corpus" -artifact_prefix="$build/" -max_len=256 \
    -len_control=0 -timeout=30 -max_total_time="${FUZZ_SECONDS:-600}" -print_final_stats=1
}

run_checks "$@"
