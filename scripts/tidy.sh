#!/usr/bin/env bash
# Runs clang-tidy on every C++ file of the given build. It cannot parse this CUDA toolkit's device
# headers, so the .cu files are checked by nvcc's warnings alone.
set -euo pipefail
cd "$(dirname "$0")/.."
database=$1/tidy
mkdir -p "$database"
# Clang does not take GCC's precompiled headers, or its flag about jumps.
sed -E 's/ -Winvalid-pch| -fno-thread-jumps//; s/ -include [^ ]*cmake_pch.hxx//' "$1/compile_commands.json" \
  >"$database/compile_commands.json"
{
  grep -oP "\"file\": \"$PWD/\K(src|python|tests|examples)/.*\.cpp" "$database/compile_commands.json"
  echo src/cuda/absent.cpp
} | sort -u | xargs -P "$(nproc)" -n 1 clang-tidy --quiet -p "$database" 2> >(grep -v 'generated\.$' >&2)
