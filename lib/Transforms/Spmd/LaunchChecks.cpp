#include "Transforms/Spmd/LaunchChecks.h"

#include "IR/Fold.h"
#include "IR/Threads.h"
#include "Support/Text.h"
#include "Target/Chip.h"

#include <limits>
#include <span>
#include <utility>

namespace heddle::ir {
namespace {

constexpr int64_t vast = std::numeric_limits<int64_t>::max();

class Checker {
public:
  Checker(const Launch &launch, Location at, const detail::LaunchLimits &limits, Ranges &ranges)
      : launch_(launch), at_(std::move(at)), limits_(limits), ranges_(ranges) {}

  LaunchChecks run() {
    LaunchChecks checks{.has_threads = bool_constant(true)};
    for (size_t i = 0; i < extents_.size(); ++i) {
      const Expr &extent = extents_[i] = shallow(launch_.extents[i]);
      require(le(0, extent), {extent}, "the extent of ", name_of(Axis(i)),
              " is {}, which is negative");
      if (ranges_.of(extent).low <= 0) checks.has_threads = checks.has_threads & lt(0, extent);
    }
    checks.signs = std::exchange(output_, {});
    check_count(thread_axes, limits_.block_threads, "threads a block");
    check_count(block_axes, max_blocks, "blocks a launch");
    check_threads_along_axes();
    check_shared_memory();
    checks.limits = std::move(output_);
    return checks;
  }

private:
  void check_count(std::span<const Axis> axes, int64_t limit, const char *unit) {
    Expr count = index_constant(1);
    Exprs factors;
    std::string names, places;
    for (Axis axis : axes) {
      const Expr &extent = extents_[size_t(axis)];
      if (constant_int(extent) == 1) continue;
      int64_t most = std::min(limits_.extents[size_t(axis)], limit);
      require(le(extent, most), {extent}, "the extent of ", name_of(axis),
              " is {}, which is over the limit of ", most, ' ',
              most < limit ? "for that axis" : unit);
      names += concat(factors.empty() ? "" : " by ", name_of(axis));
      places += factors.empty() ? "{}" : " by {}";
      factors.push_back(extent);
      count = times(count, extent);
    }
    if (factors.size() > 1)
      require(le(count, limit), factors, names, " is ", places, ", which is over the limit of ",
              limit, ' ', unit);
  }

  void check_threads_along_axes() {
    if (limits_.threads_along_axis == 0) return;
    for (size_t i = 0; i < std::size(block_axes); ++i) {
      const Expr &blocks = extents_[size_t(block_axes[i])];
      const Expr &threads = extents_[size_t(thread_axes[i])];
      if (constant_int(blocks) == 1 || constant_int(threads) == 1) continue;
      require(le(times(max(blocks, 0), threads), limits_.threads_along_axis), {blocks, threads},
              name_of(block_axes[i]), " by ", name_of(thread_axes[i]),
              " is {} by {}, which is over the limit of ", limits_.threads_along_axis,
              " threads along one axis");
    }
  }

  /// Shared memory is checked first, so that a constant size past the limit is an error at compile
  /// time.
  void check_shared_memory() {
    Expr total = index_constant(0);
    std::string names;
    for (Scope scope : {Scope::Shared, Scope::Fragment, Scope::SharedDyn}) {
      Expr before = total;
      for (const Stmt &stmt : launch_.body) {
        const auto *allocate = stmt.as<Allocate>();
        if (!allocate || allocate->scope != scope) continue;
        at_ = stmt.location();
        names += concat(names.empty() ? "" : ", ", name_in_message(allocate->memory));
        total = shallow(fold(Op::SaturatingAdd, {total, bytes_of(*allocate)}));
      }
      if (total == before) continue;
      require(le(total, limits_.shared_bytes), {total}, "the shared memory of a block (", names,
              ") takes ", ranges_.of(total).high == vast ? "at least " : "",
              "{} bytes, which is over the limit of ", limits_.shared_bytes);
    }
  }

  Expr bytes_of(const Allocate &allocate) {
    Expr size = index_constant(bytes(allocate.memory.type().element));
    for (const Expr &deep : allocate.extents) {
      Expr extent = shallow(deep);
      require(le(0, extent), {extent}, "an extent of the shared memory ",
              name_in_message(allocate.memory), " is {}, which is negative");
      size = times(size, extent);
    }
    return size;
  }

  /// A product that saturates at `vast`. It means nothing if a factor is negative.
  Expr times(const Expr &a, const Expr &extent) {
    Expr b = ranges_.of(extent).low < 0 ? max(extent, 0) : extent;
    if (ranges_.of(a).high * ranges_.of(b).high <= vast) return shallow(a * b);
    Expr x = cast(u64, a), y = cast(u64, b);
    Expr exact = select(eq(fold(Op::MulHi, {x, y}), 0), x * y, int_constant(u64, vast));
    return shallow(cast(i64, min(exact, vast)));
  }

  Expr shallow(const Expr &e) {
    if (e.depth() <= bind_depth) return e;
    Expr variable = make_variable("t", e.type());
    ranges_.declare(output_.emplace_back(Let{variable, e}, at_));
    return variable;
  }

  template <class... Parts>
  void require(const Expr &condition, const Exprs &values, const Parts &...message) {
    if (ranges_.of(condition).low == 0)
      output_.emplace_back(Require{condition, concat(message...), values}, at_);
  }

  const Launch &launch_;
  Location at_;
  const detail::LaunchLimits &limits_;
  Ranges &ranges_;
  std::array<Expr, 6> extents_;
  Block output_;
};

} // namespace

std::string name_in_message(const Memory &memory) {
  std::string name = quote(memory.name());
  for (size_t at = 0; (at = name.find("{}", at)) != std::string::npos;)
    name.replace(at, 1, "\\x7b");
  return name;
}

LaunchChecks checks_for(const Launch &launch, const Location &at, const Target &target,
                        Ranges &ranges) {
  return Checker(launch, at, Chip::of(target).limits, ranges).run();
}

} // namespace heddle::ir
