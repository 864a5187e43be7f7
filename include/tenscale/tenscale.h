// The whole public API.
#pragma once

#include "tenscale/fused.h"
#include "tenscale/identify.h"
#include "tenscale/loss.h"
#include "tenscale/method.h"
#include "tenscale/onnx.h"
#include "tenscale/ops.h"
#include "tenscale/pool.h"
#include "tenscale/preprocess.h"
#include "tenscale/resize.h"
#include "tenscale/runtime.h"
#include "tenscale/sample.h"
#include "tenscale/tensor.h"
#include "tenscale/unpool.h"
#include "tenscale/window.h"
