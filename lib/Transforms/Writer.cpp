#include "Transforms/Writer.h"

#include "IR/Loops.h"

#include <utility>

namespace heddle::ir {

Expr Writer::let(const std::string &name, const Expr &value) {
  if (!is_operation(value)) return value;
  if (value.dtype() == i64)
    if (Range range = ranges.of(value); range.low == range.high)
      return index_constant(int64_t(range.low));
  return emit_let(name, value);
}

void Writer::when(const Expr &condition, const Body &body) {
  auto [always, sometimes] = ranges.of(condition);
  if (always)
    body();
  else if (sometimes)
    emit(If{condition, build(body)});
}

void Writer::loop(const std::string &name, const Expr &begin, const Expr &end, const Expr &step,
                  const std::function<void(const Expr &)> &body, Loop kind,
                  std::vector<Reduction> reductions) {
  For loop{make_variable(name, i64), begin, end, step, kind, std::move(reductions)};
  ranges.declare(Stmt(loop, location()));
  loop.body = build([&] { body(loop.variable); });
  emit(std::move(loop));
}

void Writer::iteration(Block body) {
  if (!jumps_in(body).continues) return emit(body);
  Expr one = index_constant(1);
  emit(For{
      make_variable("once", i64), index_constant(0), one, one, Loop::Serial, {}, std::move(body)});
}

Expr Writer::times(const Expr &a, const Expr &b) {
  constexpr int64_t most = int64_t(1) << 62;
  auto count = [&](const Expr &e) { return ranges.of(e).low < 0 ? max(e, 0) : e; };
  Expr x = count(a), y = count(b);
  if (ranges.of(x).high * ranges.of(y).high <= most) return let("product", x * y);
  x = cast(u64, x), y = cast(u64, y);
  Expr exact = select(eq(fold(Op::MulHi, {x, y}), 0), x * y, int_constant(u64, most));
  return let("product", cast(i64, min(exact, most)));
}

Launch make_launch() {
  constexpr std::array names = {"block", "block_y", "block_z", "thread", "thread_y", "thread_z"};
  Launch launch{.thread = make_variable("number", i64)};
  for (size_t i = 0; i < names.size(); ++i) {
    launch.variables[i] = make_variable(names[i], i64);
    launch.extents[i] = index_constant(1);
  }
  return launch;
}

Expr bits_for(const Expr &count) { return 64 - fold(Op::Clz, {max(count, 1) - 1}); }

} // namespace heddle::ir
