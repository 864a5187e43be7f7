#!/usr/bin/env bash
# Builds dist/tenscale-*-abi3-manylinux_2_28_x86_64.whl, which serves every Python from 3.11 on.
# It needs micromamba, for conda-forge's compilers, glibc 2.28 and CUDA 12, and 6 GB in build/wheel.
# Highway's source is the archive HIGHWAY_ARCHIVE, or else that of the system's Debian package.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/wheel
tools=$work/tools
mkdir -p "$work"

fail() {
  echo "make wheel: $*" >&2
  exit 1
}

[[ $(uname -m) == x86_64 ]] || fail "this builds on x86-64 only"
if [[ ! -x $tools/bin/auditwheel ]]; then
  command -v micromamba >/dev/null || fail "this needs micromamba on the PATH"
  echo "== Installing the compilers into $tools"
  # CUDA 12.8 is the first that knows Blackwell.
  [[ -x $tools/bin/nvcc ]] || micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
    python=3.11 pip gxx_linux-64=13 sysroot_linux-64=2.28 cmake ninja \
    cuda-version=12.8 cuda-nvcc cuda-cudart-static cuda-cccl
  "$tools/bin/pip" install --quiet scikit-build-core 'nanobind>=3.1,<4' patchelf auditwheel
fi

# Highway is built here, because its binary packages need a newer libgcc than manylinux_2_28 has.
if [[ -z ${HIGHWAY_ARCHIVE:-} && ! -d $work/highway ]]; then
  command -v apt-get >/dev/null || fail "set HIGHWAY_ARCHIVE to a release of Highway's source"
  echo "== Fetching the source of the system's Highway"
  mkdir -p "$work/apt/partial"
  binary=$(cd "$work/apt" && apt-get download --print-uris libhwy-dev | cut -d"'" -f2)
  section=${binary#*/pool/}
  echo "deb-src ${binary%/pool/*} $(source /etc/os-release && echo "$VERSION_CODENAME") ${section%%/*}" \
    >"$work/source.list"
  apt=(apt-get -qq -o Dir::Etc::SourceList="$work/source.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$work/apt" -o Dir::Cache="$work/apt" -o APT::Sandbox::User="$(id -un)")
  (cd "$work/apt" && "${apt[@]}" update && "${apt[@]}" source --download-only highway)
  mv "$work/apt" "$work/highway"
fi
archive=$(realpath "${HIGHWAY_ARCHIVE:-$(ls "$work"/highway/highway_*.orig.tar.*z)}")

# CMake would otherwise prefer the runtime of the system's CUDA, which may need a newer driver.
export CMAKE_LIBRARY_PATH=$tools/targets/x86_64-linux/lib
export PATH=$tools/bin:$PATH
export CC=$tools/bin/x86_64-conda-linux-gnu-gcc CXX=$tools/bin/x86_64-conda-linux-gnu-g++
export CUDACXX=$tools/bin/nvcc CUDAHOSTCXX=$CXX
# Turing, Ampere with Ada, Hopper, and both kinds of Blackwell. Later cards compile Hopper's portable code.
export CUDAARCHS=${CUDAARCHS:-"75-real;80-real;90;100-real;120-real"}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
echo "== Building for the CUDA architectures $CUDAARCHS"
rm -rf "$work/plain"
pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$work/plain" . \
  -Cbuild-dir="$work/build" -Ccmake.define.TENSCALE_CUDA=ON \
  -Ccmake.define.CMAKE_DISABLE_FIND_PACKAGE_hwy=ON -Ccmake.define.TENSCALE_HIGHWAY_URL="file://$archive" \
  -Ccmake.define.CMAKE_MODULE_LINKER_FLAGS=-static-libstdc++
auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir dist "$work"/plain/*.whl

wheel=$(ls -t dist/tenscale-*manylinux*.whl | head -1)
bytes=$(stat --format=%s "$wheel")
echo "== $wheel has $bytes bytes"
((bytes < 40000000)) || fail "the wheel must be under 40 MB"
