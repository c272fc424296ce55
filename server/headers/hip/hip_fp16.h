#pragma once
#include "narrow_floats.h"

__WL_NARROW(__half, __half2, _Float16)
__WL_NARROW_CONVERSIONS(__half, __half2, half)
using half = __half;
using half2 = __half2;
