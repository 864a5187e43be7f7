// What the files that Highway includes again need, and must have read before it does.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/scalar.h"
#include "base/vector_targets.h"
#include "cpu/kernels/kernel_set.h"
#include "problem/ending.h"
