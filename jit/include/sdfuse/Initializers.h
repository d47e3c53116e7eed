// Seeded initial values for variables. One seed always gives one array.

#pragma once

#include "sdfuse/Array.h"

namespace sdfuse::init {

SDFUSE_API Array uniform(const Shape &shape, double low, double high, uint64_t seed,
                         DType dtype = DType::Float32);
SDFUSE_API Array normal(const Shape &shape, double mean, double deviation, uint64_t seed,
                        DType dtype = DType::Float32);
/// As `normal`, but values beyond two deviations from the mean are drawn again.
SDFUSE_API Array truncatedNormal(const Shape &shape, double mean, double deviation, uint64_t seed,
                                 DType dtype = DType::Float32);

// These take weights of shape `[..., inputs, outputs]`; the leading axes are a convolution's
// window.

/// Variance `2 / (fanIn + fanOut)`.
SDFUSE_API Array xavierNormal(const Shape &shape, uint64_t seed, DType dtype = DType::Float32);
SDFUSE_API Array xavierUniform(const Shape &shape, uint64_t seed, DType dtype = DType::Float32);
/// Variance `2 / fanIn`, for layers that end in a relu.
SDFUSE_API Array heNormal(const Shape &shape, uint64_t seed, DType dtype = DType::Float32);
SDFUSE_API Array heUniform(const Shape &shape, uint64_t seed, DType dtype = DType::Float32);
/// Variance `1 / fanIn`.
SDFUSE_API Array lecunNormal(const Shape &shape, uint64_t seed, DType dtype = DType::Float32);
SDFUSE_API Array lecunUniform(const Shape &shape, uint64_t seed, DType dtype = DType::Float32);

} // namespace sdfuse::init
