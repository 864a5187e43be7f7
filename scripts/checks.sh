# What the check_*.sh scripts share. They source this, and then run at the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
checks=$root/build/checks
mkdir -p "$checks"
export CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=$CMAKE_BUILD_PARALLEL_LEVEL
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
sudo=$([[ $EUID == 0 ]] || echo sudo)

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# Installs those of the given Debian packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "== This needs the equivalents of Debian's $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "== Installing system packages: ${missing[*]}"
  $sudo apt-get update -qq
  $sudo apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Configures $checks/NAME for the CPU alone. Usage: configure NAME FLAGS [CMAKE_ARGUMENT...]
configure() {
  echo "== Building in build/checks/$1"
  cmake -S . -B "$checks/$1" -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$2" \
    -DTENSCALE_CUDA=OFF -DTENSCALE_ONEDNN=OFF "${@:3}"
}

# Builds and runs the C++ tests. Usage: run_tests NAME [CTEST_ARGUMENT...]
run_tests() {
  cmake --build "$checks/$1"
  ctest --test-dir "$checks/$1" --output-on-failure --no-tests=error "${@:2}"
}

# Runs check_NAME for each argument, or for each of $all if there is none.
run_checks() {
  (($#)) || set -- "${all[@]}"
  local name
  for name; do
    declare -F "check_$name" >/dev/null || fail "there is no check '$name'; choose from ${all[*]}"
  done
  for name; do
    "check_$name"
    echo "== Passed: $name"
  done
}

need_packages g++ cmake ninja-build ccache libhwy-dev
