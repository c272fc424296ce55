#pragma once
#include "narrow_floats.h"

__WL_NARROW(__hip_bfloat16, __hip_bfloat162, __bf16)
__WL_NARROW_CONVERSIONS(__hip_bfloat16, __hip_bfloat162, bfloat16)

__WL_BOTH __hip_bfloat162 __hmax2(__hip_bfloat162 a, __hip_bfloat162 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
__WL_BOTH __hip_bfloat162 __hmin2(__hip_bfloat162 a, __hip_bfloat162 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
