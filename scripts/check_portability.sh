#!/usr/bin/env bash
# Builds and runs the C++ tests in the ways that `make test` does not. The arguments choose among:
#   clang     Clang, with the system's Highway
#   highway   GCC and Clang, with Highway 1.4 from HIGHWAY_PREFIX or else by way of micromamba
#   arm       GCC for 64-bit Arm, under QEMU
source "$(dirname "$0")/checks.sh"
all=(clang highway arm)
flags="-O1 -Werror"

check_clang() {
  need_packages clang libgtest-dev
  configure clang "$flags" -DCMAKE_CXX_COMPILER=clang++
  run_tests clang
}

check_highway() {
  need_packages clang libgtest-dev
  local prefix=${HIGHWAY_PREFIX:-$checks/highway-1.4} compiler
  if [[ -z ${HIGHWAY_PREFIX:-} && ! -d $prefix/include/hwy ]]; then
    command -v micromamba >/dev/null ||
      fail "set HIGHWAY_PREFIX to where Highway 1.4 is installed, or install micromamba"
    echo "== Installing Highway 1.4 into $prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge libhwy=1.4
  fi
  for compiler in g++ clang++; do
    configure "highway-$compiler" "$flags" -DCMAKE_CXX_COMPILER=$compiler \
      -Dhwy_DIR="$prefix/lib/cmake/hwy" | tee "$checks/highway.log"
    grep -q 'tenscale: Highway 1\.4\.' "$checks/highway.log" || fail "$prefix has no Highway 1.4"
    run_tests "highway-$compiler"
  done
}

# Unpacks Arm packages into a folder, which leaves the system's architectures as they are.
unpack_for_arm() {
  local folder=$1 package
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$folder.part/lists"
    -o Dir::Cache="$folder.part")
  echo "== Unpacking for Arm: ${*:2}"
  mkdir -p "$folder.part/lists/partial"
  (cd "$folder.part" && "${apt[@]}" update && "${apt[@]}" download "${@:2}")
  for package in "$folder.part"/*.deb; do dpkg-deb --extract "$package" "$folder.part/files"; done
  mv "$folder.part/files" "$folder"
  rm -r "$folder.part"
}

check_arm() {
  need_packages g++-aarch64-linux-gnu qemu-user
  local libraries=$checks/arm-libraries
  [[ -d $libraries ]] || unpack_for_arm "$libraries" libhwy-dev libhwy1 libgtest-dev libgmock-dev
  # This core has NEON and no SVE.
  configure arm "$flags" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_PREFIX_PATH="$libraries/usr" \
    -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-cpu;cortex-a72;-L;/usr/aarch64-linux-gnu"
  # QEMU 7.2 itself aborts when the child of a threaded process starts a thread.
  run_tests arm -E AForkedChild
  [[ $(ctest --test-dir "$checks/arm" --show-only) == *CpuKernels*NEON* ]] ||
    fail "the NEON kernels were not tested"
}

run_checks "$@"
