// Written by tools/derive_coefficients.py. A polynomial starts at its constant term.

#pragma once

#include "lowering/math/Real.h"

namespace sdfuse::sd::elementary::coefficients {

/// ln(2), as a sum.
inline constexpr PerFormat<double> ln2 = {{0x1.62e43p-1, -0x1.05c61p-29},
                                          {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}};

/// pi / 2, as a sum.
inline constexpr PerFormat<double> halfPi = {
    {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
    {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}};

/// 2 / 3, as a sum.
inline constexpr PerFormat<double> twoThirds = {{0x1.555556p-1, -0x1.555556p-26},
                                                {0x1.5555555555555p-1, 0x1.5555555555555p-55}};

/// 1 / (2 pi) in words of the format's width, with the point after the first.
inline constexpr PerFormat<uint64_t> turnsPerRadian = {
    {0x0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea},
    {0x0,
     0x28be60db9391054a,
     0x7f09d5f47d4d3770,
     0x36d8a5664f10e410,
     0x7f9458eaf7aef158,
     0x6dc91b8e909374b8,
     0x1924bba82746487,
     0x3f877ac72c4a69cf,
     0xba208d7d4baed121,
     0x3a671c09ad17df90,
     0x4e64758e60d4ce7d,
     0x272117e2ef7e4a0e,
     0xc7fe25fff7816603,
     0xfbcbc462d6829b47,
     0xdb4d9fb3c9f2c26d,
     0xd3d18fd9a797fa8b,
     0x5d49eeb1faf97c5e,
     0xcf41ce7de294a4ba,
     0x9afed7ec47e35742,
     0x1580cc11bf1edaea}};

/// Where the fit of erfc ends.
inline constexpr PerFormat<double> erfRoundsToOne = {{0x1.p+2}, {0x1.8p+2}};

/// exp(r) = 1 + r P(r), for |r| <= ln(2) / 2.
inline constexpr PerFormat<double> exp = {
    {0x1.ffffeep-1, 0x1.fffdc2p-2, 0x1.555d42p-3, 0x1.573b7ep-5, 0x1.0ebc28p-7},
    {0x1.p+0, 0x1.0000000000007p-1, 0x1.55555555554d2p-3, 0x1.5555555551305p-5,
     0x1.1111111130a15p-7, 0x1.6c16c1825d61bp-10, 0x1.a01a00fe430c7p-13, 0x1.a0199e14bacfdp-16,
     0x1.71df80b99db31p-19, 0x1.28aa41c04ed0cp-22, 0x1.acf7b3522e205p-26}};

/// expm1(r) = r + r^2 P(r), for |r| <= ln(2) / 2.
inline constexpr PerFormat<double> expm1 = {
    {0x1.fffffep-2, 0x1.5554b4p-3, 0x1.5556f6p-5, 0x1.122534p-7, 0x1.6b979ap-10},
    {0x1.0000000000005p-1, 0x1.555555555554fp-3, 0x1.5555555552278p-5, 0x1.1111111114e1ep-7,
     0x1.6c16c17ec5fcp-10, 0x1.a01a0186d1319p-13, 0x1.a019a7d48964cp-16, 0x1.71de6743538bfp-19,
     0x1.28a16ff2369a5p-22, 0x1.ae979a556d51fp-26}};

/// 2 atanh(s) = 2 s + s^3 P(s^2), for |s| <= 0.1716.
inline constexpr PerFormat<double> log = {
    {0x1.55557ap-1, 0x1.995ed6p-2, 0x1.31e08p-2},
    {0x1.5555555555592p-1, 0x1.999999997ff1bp-2, 0x1.24924941e12c1p-2, 0x1.c71c521477c5fp-3,
     0x1.74663ce51a588p-3, 0x1.39a1e9a0f513p-3, 0x1.2f03b1c270775p-3}};

/// 2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2), for |s| <= 0.1716.
inline constexpr PerFormat<double> preciseLog = {
    {0x1.999ap-2, 0x1.24527cp-2, 0x1.dfa264p-3},
    {0x1.9999999999b3p-2, 0x1.2492492457d6cp-2, 0x1.c71c722d64dfcp-3, 0x1.745ce9e3dd3cfp-3,
     0x1.3b1eebf5832e5p-3, 0x1.0f7feb4f2167dp-3, 0x1.0e429f3bb4799p-3}};

/// sin(r) = r + r^3 P(r^2), for |r| <= pi / 4.
inline constexpr PerFormat<double> sin = {{-0x1.555544p-3, 0x1.1106bcp-7, -0x1.991696p-13},
                                          {-0x1.5555555555547p-3, 0x1.111111110f579p-7,
                                           -0x1.a01a019bade84p-13, 0x1.71de351ea0c13p-19,
                                           -0x1.ae5e1eaeff6b4p-26, 0x1.5d7dce9587f6ap-33}};

/// cos(r) = 1 + r^2 P(r^2), for |r| <= pi / 4.
inline constexpr PerFormat<double> cos = {{-0x1.p-1, 0x1.55554ap-5, -0x1.6c0c1ap-10, 0x1.99e0dp-16},
                                          {-0x1.p-1, 0x1.555555555554ap-5, -0x1.6c16c16c14dc4p-10,
                                           0x1.a01a019c514edp-16, -0x1.27e4f7c22a6abp-22,
                                           0x1.1ee9b9d9ce7f8p-29, -0x1.8f941a80cb2a3p-37}};

/// asin(s) = s + s^3 P(s^2), for |s| <= 1/2.
inline constexpr PerFormat<double> asin = {
    {0x1.5555cap-3, 0x1.33016ap-4, 0x1.748a2cp-5, 0x1.8bb54cp-6, 0x1.59cc74p-5},
    {0x1.5555555555387p-3, 0x1.333333336f88ap-4, 0x1.6db6db41d3a66p-5, 0x1.f1c72c6d5d77bp-6,
     0x1.6e89ef7900c28p-6, 0x1.1c6c27c2d4d01p-6, 0x1.c6f87dfd57a82p-7, 0x1.8ee4a150070adp-7,
     0x1.aab3f6285bbdfp-8, 0x1.40b19c4eebd93p-6, -0x1.0af44cddf177bp-6, 0x1.05ce21f59b05bp-5}};

/// atan(t) = t + t^3 P(t^2), for |t| <= 1/2.
inline constexpr PerFormat<double> atan = {
    {-0x1.555514p-2, 0x1.997ba6p-3, -0x1.225176p-3, 0x1.a0479cp-4, -0x1.a4dae6p-5},
    {-0x1.5555555555518p-2, 0x1.99999999914d9p-3, -0x1.249249216fdebp-3, 0x1.c71c709688b2fp-4,
     -0x1.745cf54e34838p-4, 0x1.3b114540eb58ep-4, -0x1.10f36725ae23dp-4, 0x1.dfed106a71d26p-5,
     -0x1.a3a78b9dd158dp-5, 0x1.571e2d5de761ep-5, -0x1.c1fb857269cb3p-6, 0x1.4c299f8deaba7p-7}};

/// erf(x) = x + x P(x^2), for |x| <= 1.
inline constexpr PerFormat<double> erf = {
    {0x1.06eba2p-3, -0x1.81267p-2, 0x1.ce089p-4, -0x1.b59a7ap-6, 0x1.4219b2p-8, -0x1.26a0f6p-11},
    {0x1.06eba8214db68p-3, -0x1.812746b03799dp-2, 0x1.ce2f21a03f8b8p-4, -0x1.b82ce311a9708p-6,
     0x1.565bcceed77bdp-8, -0x1.c02daeb66d4fcp-11, 0x1.f9a296a1dd90fp-14, -0x1.f4c82d9c5eebp-17,
     0x1.b96b46d0c388ep-20, -0x1.5b8bf5bcb598cp-23, 0x1.d3d9ff796a177p-27, -0x1.a231cb7083c98p-31}};

/// erfc(1 + t) = P(t)^4, from t = 0 until erf rounds to 1.
inline constexpr PerFormat<double> erfc = {
    {0x1.427128p-1, -0x1.a97654p-2, 0x1.201e04p-8, 0x1.9d2c2p-5, -0x1.734732p-9, -0x1.afb4p-8,
     0x1.092c2ap-9, -0x1.9456eep-13},
    {0x1.427126547746ep-1,   -0x1.a974fbfa9bed2p-2,  0x1.1ad5cbad654ap-8,    0x1.a0e537ad3aafep-5,
     -0x1.082c9c97f6dacp-8,  -0x1.43259bcff2d5ap-8,  0x1.974415c16b4d1p-11,  0x1.367d757b7e445p-12,
     -0x1.33cc2f5940a8dp-14, -0x1.3fc3c2aff5cefp-17, 0x1.eae2742d80d31p-19,  0x1.fb2da7b4419a9p-23,
     -0x1.0165acdfe4b1bp-23, -0x1.300337ec5500cp-26, 0x1.be2cf907169ccp-28,  0x1.130f74c65bf48p-30,
     -0x1.6f4d4e1179dc3p-31, 0x1.1784f025701fp-33,   -0x1.b603b061c52acp-37, 0x1.636404df903ecp-41,
     -0x1.cc508831529d9p-47}};

} // namespace sdfuse::sd::elementary::coefficients
