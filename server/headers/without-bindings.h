// Standard headers that PyTorch's and pybind11's bring with them, and that a file cut free of those may still rely on.
#pragma once
#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>
