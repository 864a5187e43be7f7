#!/usr/bin/env bash
# Installs the committed tree in each way that users do, outside the checkout, and uses the result.
# The arguments choose among the checks. CMAKE_ARGS reaches every build: -DTENSCALE_CUDA=OFF, say.
# The check `dist` runs only by name. It tries the file of `make wheel` in three versions of Python.
source "$(dirname "$0")/checks.sh"
all=(wheel git cmake)
need_packages git binutils python3-dev python3-venv
python=${PYTHON:-python3}
read -ra cmake_arguments <<<"${CMAKE_ARGS:-}"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
unset PYTHONPATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git diff --quiet HEAD || echo "== Changes that are not committed are left out"
git clone --quiet "$root" "$work/source"
cd "$work"

# Every build runs in build/ of some copy of the source. With paths made relative to that, ccache
# compiles the library only once, provided that pip and CMake call the compiler by the same name.
export CCACHE_BASEDIR=$work CCACHE_NOHASHDIR=1 TMPDIR=$work
export SKBUILD_BUILD_DIR=build CXX=${CXX:-g++}

need_tools() {
  [[ ! -d tools ]] || return 0
  echo "== Installing into a temporary environment: auditwheel build patchelf scikit-image"
  "$python" -m venv tools
  tools/bin/pip install auditwheel build patchelf
  # Only for its photograph.
  tools/bin/pip install --no-deps --target photographs scikit-image
}

# Usage: install_and_use NAME REQUIREMENT
install_and_use() {
  echo "== Installing $2"
  "$python" -m venv "$1-env"
  "$1-env/bin/pip" install --no-cache-dir "$2"
  "$1-env/bin/python" source/tests/install/use_package.py photographs/skimage/data/astronaut.png
  rm small.png
}

check_wheel() {
  need_tools
  echo "== Building a source distribution, and a wheel from that"
  tools/bin/python -m build --quiet --sdist --outdir dist source
  tools/bin/pip wheel --no-cache-dir --no-deps --wheel-dir dist dist/*.tar.gz
  PATH=$work/tools/bin:$PATH auditwheel repair --wheel-dir repaired dist/*.whl
  local wheel=(repaired/*manylinux*.whl) bytes libraries
  bytes=$(stat --format=%s "${wheel[0]}")
  echo "== The wheel has $bytes bytes"
  ((bytes < 40000000)) || fail "the wheel must be under 40 MB"
  install_and_use wheel "${wheel[0]}"
  libraries=$(ldd wheel-env/lib/*/site-packages/tenscale/_core*.so)
  if grep -E 'libhwy|libcud|not found' <<<"$libraries" | grep -vF tenscale.libs/; then
    fail "the wheel does not carry these libraries"
  fi
}

check_dist() {
  need_tools
  local version wheel=("$root"/dist/tenscale-*manylinux*.whl)
  [[ -f ${wheel[0]} ]] || fail "run make wheel first"
  for version in 3.11 3.13 3.14; do
    micromamba create --yes --quiet --prefix "$work/$version" --channel conda-forge "python=$version"
    python=$work/$version/bin/python install_and_use "dist-$version" "${wheel[-1]}"
  done
}

check_git() {
  need_tools
  install_and_use git "git+file://$work/source"
}

# Usage: build_consumer NAME [CMAKE_ARGUMENT...]
build_consumer() {
  echo "== Using tenscale through $1"
  cmake -S consumer -B source/build -DCMAKE_BUILD_TYPE=Release "${@:2}"
  cmake --build source/build
  source/build/consumer
  rm -r source/build
}

check_exports() {
  local symbols
  symbols=$(nm --dynamic --defined-only --demangle --format=just-symbols "$1")
  if grep -vP '^((typeinfo( name)?|vtable) for )?tenscale::(?!detail::)' <<<"$symbols"; then
    fail "libtenscale.so exports these symbols, which are not public"
  fi
}

check_cmake() {
  cp -r source/tests/install consumer
  cmake -S source -B source/build -DTENSCALE_TESTS=OFF "${cmake_arguments[@]}"
  cmake --build source/build
  cmake --install source/build --prefix "$work/prefix"
  rm -r source/build
  check_exports prefix/lib*/libtenscale.so
  build_consumer find_package -DCMAKE_PREFIX_PATH="$work/prefix"
  build_consumer add_subdirectory -DTENSCALE_SOURCE="$work/source" "${cmake_arguments[@]}"
}

run_checks "$@"
