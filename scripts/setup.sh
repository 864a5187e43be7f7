#!/usr/bin/env bash
# Prepares .venv and builds tenscale into it. The argument is demo, test, bench, lint or docs.
set -euo pipefail
cd "$(dirname "$0")/.."
purpose=$1
python=${PYTHON:-python3}
build=build/python

has_header() { echo "#include <$1>" | "${CXX:-c++}" -x c++ -E - >/dev/null 2>&1; }

missing=()
"$python" -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
has_header "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ||
  missing+=(python3-dev)
has_header hwy/highway.h || missing+=(libhwy-dev)
tests=OFF
if [[ $purpose == test || $purpose == lint ]]; then
  tests=ON
  has_header gtest/gtest.h || missing+=(libgtest-dev)
  has_header oneapi/dnnl/dnnl.h || missing+=(libdnnl-dev)
fi
if [[ $purpose == lint ]]; then
  for tool in clang-format clang-tidy; do command -v $tool >/dev/null || missing+=($tool); done
fi
if ((${#missing[@]})); then
  echo "== Installing system packages: ${missing[*]}"
  sudo=$([[ $EUID == 0 ]] || echo sudo)
  { $sudo apt-get update -qq && $sudo apt-get install -y -qq "${missing[@]}"; } ||
    echo "== Could not install them. If the build fails, install their equivalents by hand."
fi

if [[ ! -x .venv/bin/pip ]]; then
  echo "== Creating .venv"
  "$python" -m venv .venv
fi
export PATH=$PWD/.venv/bin:$PATH
read -ra packages < <(python - "$purpose" <<'PYTHON'
import sys, tomllib
with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
groups = settings["dependency-groups"]
def names(group):
    return [n for e in groups[group] for n in ([e] if isinstance(e, str) else names(e["include-group"]))]
needed = settings["build-system"]["requires"] + settings["project"]["dependencies"]
print("cmake", "ninja", *needed, *names(sys.argv[1]))
PYTHON
)
if [[ $purpose == demo ]] && nvidia-smi -L >/dev/null 2>&1 && command -v nvcc >/dev/null; then
  packages+=("cupy-cuda$(nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')x")
fi
echo "== Installing into .venv: ${packages[*]}"
pip install --quiet --disable-pip-version-check "${packages[@]}"

if [[ $tests == ON ]]; then
  # nnU-Net's networks ask for an older timm, which cannot be imported beside PyTorch 2.16.
  pip install --quiet --disable-pip-version-check --no-deps 'timm>=1.0.32'
fi
[[ $purpose != docs ]] || exit 0

native=OFF
if [[ $purpose == demo ]]; then
  native=ON build=build/demo
fi
echo "== Building tenscale in $build (some minutes the first time)"
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} \
  pip install --quiet --disable-pip-version-check --no-build-isolation --no-deps --editable . \
  -Cbuild-dir=$build -Cbuild.targets=$([[ $tests == ON ]] && echo all || echo _core) \
  -Ccmake.define.TENSCALE_TESTS=$tests -Ccmake.define.TENSCALE_NATIVE=$native
