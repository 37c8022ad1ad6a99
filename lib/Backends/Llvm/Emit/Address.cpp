#include "Backends/Llvm/Emit/Address.h"

#include "IR/Fold.h"

namespace heddle::codegen {

using namespace ir;

namespace {

bool is_linear(const Expr &e) {
  return !e.type().is_vector() || e.is(Op::Ramp) || e.is(Op::Broadcast);
}

/// The low 32 bits of an i64. If it was widened from a narrower integer, this starts from that one.
Expr low_half(const Expr &e) {
  return cast(i32, e.is(Op::Cast) && is_integer(e[0].dtype()) ? e[0] : e);
}

class Splitter {
public:
  explicit Splitter(ExprEmitter &exprs) : exprs_(exprs) {}

  Expr offset = index_constant(0);
  Expr stride = index_constant(0);
  /// Vectors, each with its scale.
  std::vector<std::pair<Expr, Expr>> irregular;

  void add(Expr index, const Expr &scale) {
    // Following Lets can make a sum arbitrarily long, so only its first few terms are split off.
    for (int terms = 0; terms < 8 && !is_linear(index = exprs_.definition(index)); ++terms) {
      if (!index.is(Op::Add) && !index.is(Op::Sub)) break;
      int side = is_linear(index[1]) ? 1 : index.is(Op::Add) && is_linear(index[0]) ? 0 : -1;
      if (side < 0) break;
      add_linear(index[side], index.is(Op::Sub) ? -scale : scale);
      index = Expr(index[1 - side]);
    }
    if (is_linear(index))
      add_linear(index, scale);
    else
      irregular.emplace_back(index, scale);
  }

  std::optional<FlippedRamp> flip() const {
    if (irregular.size() != 1 || constant_int(irregular[0].second) != 1 ||
        constant_int(stride) != 0)
      return std::nullopt;
    return as_flipped_ramp(irregular[0].first, [&](const Expr &e) { return exprs_.definition(e); });
  }

private:
  void add_linear(const Expr &index, const Expr &scale) {
    offset = offset + (index.type().is_vector() ? index[0] : index) * scale;
    if (index.is(Op::Ramp)) stride = stride + index[1] * scale;
  }

  ExprEmitter &exprs_;
};

} // namespace

Expr Address::lane_offsets(int lanes) const {
  if (irregular) return irregular;
  constexpr int64_t short_stride = int64_t(1) << 24;
  int64_t known = constant_int(stride).value_or(short_stride);
  DType type = known > -short_stride && known < short_stride ? i32 : i64;
  return ramp(int_constant(type, 0), cast(type, stride), lanes);
}

/// A gather takes twice the lanes if its offsets are 32 bits wide.
Address address_of(const ArrayView &array, const Exprs &indices, ExprEmitter &exprs) {
  Splitter parts(exprs);
  for (auto [index, stride] : llvm::zip_equal(indices, array.strides)) parts.add(index, stride);
  if (array.kept_below) parts.offset = max(min(parts.offset, *array.kept_below - 1), 0);
  if (parts.irregular.empty()) return {parts.offset, parts.stride};

  Expr sum = ramp(index_constant(0), parts.stride, parts.irregular[0].first.lanes());
  Expr short_sum = cast(i32, sum);
  for (const auto &[index, scale] : parts.irregular) {
    sum = sum + index * scale;
    short_sum = short_sum + low_half(index) * cast(i32, scale);
  }
  if (exprs.range(sum).fits(i32)) return {parts.offset, {}, short_sum, parts.flip(), parts.offset};
  if (array.is_small)
    return {index_constant(0), {}, short_sum + cast(i32, parts.offset), parts.flip(), parts.offset};
  return {parts.offset, {}, sum, parts.flip(), parts.offset};
}

} // namespace heddle::codegen
