// The instructions that libdevice and ocml use. The approximate ones are as exact as the host's, so
// the last bits of a function may differ from a GPU's.
#include "StandIn/Intrinsics.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>

namespace stand_in {
namespace {

template <class T> T flushed(T x) { return std::isnormal(x) || !std::isfinite(x) ? x : x * 0; }
template <class T> T add(T x, T y) { return x + y; }
template <class T> T multiply(T x, T y) { return x * y; }
template <class T> T divide(T x, T y) { return x / y; }
template <class T> T reciprocal(T x) { return 1 / x; }
template <class T> T flushing_reciprocal(T x) { return flushed(1 / flushed(x)); }
template <class T> T magnitude(T x) { return std::abs(x); }
template <class T> T fused(T x, T y, T z) { return std::fma(x, y, z); }
template <class T> T root(T x) { return std::sqrt(x); }

template <int mode> float fused_toward(float x, float y, float z) {
  // Being volatile keeps the arithmetic between the two changes of mode.
  volatile float value = x;
  std::fesetround(mode);
  value = std::fma(value, y, z);
  std::fesetround(FE_TONEAREST);
  return value;
}

template <class T> T mantissa(T x) {
  int exponent;
  return std::frexp(x, &exponent);
}
template <class T> int exponent(T x) { return std::isfinite(x) && x != 0 ? std::ilogb(x) + 1 : 0; }

template <class T> T inverse_root(T x) { return 1 / std::sqrt(x); }
template <class T> T flushing_inverse_root(T x) { return inverse_root(flushed(x)); }
float flushing_exp2(float x) { return flushed(std::exp2(flushed(x))); }
float flushing_log2(float x) { return std::log2(flushed(x)); }

template <class T> int nearest_integer(T x) {
  return std::isnan(x) ? 0 : int(std::clamp<double>(std::nearbyint(x), INT32_MIN, INT32_MAX));
}

template <class T> T fractional_part(T x) {
  return std::min(x - std::floor(x), std::nextafter(T(1), T(0)));
}

/// The 53 bits of 2 / pi that matter in one step of reducing `x`, as AMD's manual defines them.
double part_of_two_over_pi(double x, int step) {
  constexpr uint64_t digits[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  int biased = int(std::bit_cast<uint64_t>(x) >> 52 & 0x7ff);
  int skipped = 53 * step + std::max(biased - 1077, 0);
  uint64_t part = 0;
  for (int k = skipped; k < skipped + 53; ++k)
    part = 2 * part + (k <= 1200 ? digits[k / 64] >> (63 - k % 64) & 1 : 0);
  return std::ldexp(double(part), (biased >= 1968 ? 128 : 0) - 53 - skipped);
}

/// It comes back in two registers, as a pair of results does.
__extension__ using Wide = unsigned __int128;
Wide joined(uint64_t low, uint64_t high) { return Wide(high) << 64 | low; }

/// Each is named by a part of its text that those before it lack.
const Intrinsic assembly[] = {
    plain("rcp.approx.ftz.f32 ", flushing_reciprocal<float>),
    plain("rsqrt.approx.ftz.f64 ", flushing_inverse_root<double>),
    plain(
        "sub.rn.f32 ", +[](float x, float y) { return x - y; }),
    plain(
        "setp.equ.f64 ",
        +[](double a, double b, double x, double y) { return a < b || a > b ? y : x; }),
    plain(
        "\tadd.cc.u32 ", +[](uint64_t a, uint64_t b, uint64_t c,
                             uint64_t d) { return joined(a, b) + joined(c, d); }),
    plain(
        "\tsub.cc.u32 ", +[](uint64_t a, uint64_t b, uint64_t c,
                             uint64_t d) { return joined(a, b) - joined(c, d); }),
    plain(
        "{clo,chi}", +[](uint64_t a, uint64_t b, uint64_t c) { return Wide(a) * b + c; }),
    plain(
        "{blo,bhi}", +[](uint64_t a, uint64_t b) { return Wide(a) * b; }),
    plain(
        "$0, $2, $3, $4;",
        +[](uint32_t a, uint32_t b, uint32_t c) {
          uint64_t sum = uint64_t(a) * b + c;
          return joined(uint32_t(sum), sum >> 32);
        }),
};

const Intrinsic intrinsics[] = {
    plain("nvvm.add.rn.f", add<float>),
    plain("nvvm.add.rn.d", add<double>),
    plain("nvvm.mul.rn.f", multiply<float>),
    plain("nvvm.mul.rn.d", multiply<double>),
    plain("nvvm.fma.rn.f", fused<float>),
    plain("nvvm.fma.rn.d", fused<double>),
    plain("nvvm.fma.rz.f", fused_toward<FE_TOWARDZERO>),
    plain("nvvm.div.rn.f", divide<float>),
    plain("nvvm.div.rn.d", divide<double>),
    plain("nvvm.div.approx.f", divide<float>),
    plain("nvvm.sqrt.rn.f", root<float>),
    plain("nvvm.sqrt.rn.d", root<double>),
    plain("nvvm.fabs.f32", magnitude<float>),
    plain("nvvm.fabs.f64", magnitude<double>),
    plain("nvvm.rcp.approx.ftz.f", flushing_reciprocal<float>),
    plain("nvvm.rcp.approx.ftz.d", flushing_reciprocal<double>),
    plain(
        "nvvm.d2i.lo", +[](double x) { return uint32_t(std::bit_cast<uint64_t>(x)); }),
    plain(
        "nvvm.d2i.hi", +[](double x) { return uint32_t(std::bit_cast<uint64_t>(x) >> 32); }),
    plain(
        "nvvm.lohi.i2d",
        +[](uint32_t lo, uint32_t hi) { return std::bit_cast<double>(uint64_t(hi) << 32 | lo); }),
    plain("nvvm.fma.rm.f", fused_toward<FE_DOWNWARD>),
    plain(
        "nvvm.add.rz.f", +[](float x, float y) { return fused_toward<FE_TOWARDZERO>(x, 1, y); }),
    plain(
        "nvvm.div.approx.ftz.f",
        +[](float x, float y) { return flushed(flushed(x) / flushed(y)); }),
    plain("nvvm.rsqrt.approx.ftz.f", flushing_inverse_root<float>),
    plain("nvvm.ex2.approx.f32", exp2f),
    plain("nvvm.ex2.approx.ftz.f32", flushing_exp2),
    plain("nvvm.lg2.approx.f", log2f),
    plain("nvvm.lg2.approx.ftz.f", flushing_log2),
    plain("nvvm.round.f", nearbyintf),
    plain(
        "nvvm.saturate.f", +[](float x) { return x > 0 ? std::min(x, 1.0f) : 0.0f; }),
    plain("nvvm.f2i.rn", nearest_integer<float>),
    plain("nvvm.d2i.rn", nearest_integer<double>),

    plain("amdgcn.rcp.f32", flushing_reciprocal<float>),
    plain("amdgcn.rcp.f64", reciprocal<double>),
    plain("amdgcn.log.f32", flushing_log2),
    plain("amdgcn.frexp.mant.f32", mantissa<float>),
    plain("amdgcn.frexp.mant.f64", mantissa<double>),
    plain("amdgcn.frexp.exp.i32.f32", exponent<float>),
    plain("amdgcn.frexp.exp.i32.f64", exponent<double>),
    plain("amdgcn.exp2.f32", flushing_exp2),
    plain("amdgcn.rsq.f64", inverse_root<double>),
    plain("amdgcn.fract.f32", fractional_part<float>),
    plain("amdgcn.fract.f64", fractional_part<double>),
    plain("amdgcn.trig.preop.f64", part_of_two_over_pi),
};

} // namespace

const Intrinsic *find_math_intrinsic(std::string_view name) {
  for (const Intrinsic &each : intrinsics)
    if (each.name == name) return &each;
  for (const Intrinsic &each : assembly)
    if (name.find(each.name) != std::string_view::npos) return &each;
  return nullptr;
}

} // namespace stand_in
