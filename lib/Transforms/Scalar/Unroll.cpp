// unroll: copies the body of each Unroll loop.
//
// It leaves no Unroll loop. One of a constant count goes altogether, if the copies
// stay within `max_unrolled_size`. Any other gets a few copies an iteration or none, and a remark.
// A jump becomes a Break out of a loop that runs once.
//
//   for i in 0..2 unroll {         loop {
//     if A[i] { break }      =>      if A[0] { break }; B[0] = 1
//     B[i] = 1                       if A[1] { break }; B[1] = 1
//   }                                break }
#include "Analysis/Trips.h"
#include "IR/Allocations.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// Of all copies of a loop's body, in statements and operations. The copies that the loops around
/// it and inside it make are counted too, so that nesting cannot multiply it.
constexpr int max_unrolled_size = 8192;
/// The copies in one iteration of a partly unrolled loop.
constexpr int group_size = 4;

bool is_unrolled(const Stmt &stmt) { return is_loop_with(stmt, Loop::Unroll); }

class Unroller final : public Rewriter {
public:
  Unroller(const Function &function, PassContext &context) : ranges_(function), context_(context) {}

private:
  struct Weight {
    double size = 1; ///< With the loops inside unrolled as far as they may be.
    int depth = 0;   ///< Of nested blocks, likewise.
  };

  /// What becomes of the innermost loop's jumps.
  struct JumpPlan {
    bool continue_breaks = false; ///< Each copy stands in a loop that runs once.
    Memory stopped;               ///< Carries a Break out of that loop.
  };

  Expr declare(const Expr &variable) override {
    return make_variable(variable.name(), variable.type());
  }
  Memory declare(const Memory &memory) override {
    return make_memory(memory.name(), memory.type(), memory.rank());
  }

  Block build(const Body &emit_body) override {
    ++depth_;
    Block block = Rewriter::build(emit_body);
    --depth_;
    return block;
  }

  void visit(const Stmt &stmt) override {
    if (stmt.as<Continue>() && jumps_.continue_breaks) return emit(Break());
    if (stmt.as<Break>() && jumps_.stopped) emit(Store{jumps_.stopped, {}, bool_constant(true)});
    if (stmt.as<Launch>()) {
      in_launch_ = true;
      Rewriter::visit(stmt);
      in_launch_ = false;
      return;
    }
    if (!is_loop(stmt)) return Rewriter::visit(stmt);
    JumpPlan outer_jumps = std::exchange(jumps_, {});
    double outer_copies = copies_;
    if (is_unrolled(stmt))
      unroll_loop(stmt.get<For>(), has_long_sum(stmt) && is_independent(stmt.get<For>().kind));
    else
      Rewriter::visit(stmt);
    copies_ = outer_copies;
    jumps_ = outer_jumps;
  }

  void unroll_loop(const For &loop, bool is_long_sum) {
    auto bound = [&](const Expr &e) { return shallow(rewrite(e)); };
    For header{loop.variable, bound(loop.begin), bound(loop.end), bound(loop.step),
               without(loop.kind, Loop::Unroll)};
    for (const auto &[op, cell] : loop.reductions) header.reductions.push_back({op, rewrite(cell)});
    auto leave = [&](const auto &...why) {
      context_.remark(location(), "this loop is not unrolled: ", why...);
      emit_loop(header, [&](const Expr &counter) { emit_body(loop, counter); });
    };
    if (has(loop.kind, Loop::Vectorize))
      return leave("it is vectorized, which already puts several vectors in one iteration");
    if (has(loop.kind, Loop::Parallel) && any_stmt(loop.body, is_loop))
      return leave("its iterations hold loops, and are better spread over threads");
    if (is_long_sum) return leave("it is a long float sum, whose parts go to threads");
    Weight body = weigh(loop.body);
    if (depth_ + body.depth > max_nesting) return leave("it is nested too deep");

    auto fits = [&](double copies) { return copies_ * copies * body.size <= max_unrolled_size; };
    std::optional<Bits> trips = nominal_trip_count(header);
    if (trips && fits(double(*trips))) return unroll_fully(loop, header, int(*trips));

    std::string why = trips ? concat("its copies would pass the limit of ", max_unrolled_size,
                                     " statements and operations")
                            : "its count is not a constant";
    if (!fits(group_size + 1) || trips.value_or(group_size) < group_size) return leave(why);
    if (jumps_in(loop.body).breaks) return leave(why, ", and it has a break");
    // Threads whose counts differ would reach the leftover iterations out of step.
    if (in_launch_ && !trips) return leave(why, ", and it stands in a launch");
    context_.remark(location(), "this loop is unrolled only ", group_size, " times: ", why);
    unroll_partly(loop, header);
  }

  void unroll_fully(const For &loop, const For &header, int trips) {
    copies_ *= trips;
    Jumps jumps = jumps_in(loop.body);
    Block copies = build([&] {
      Memory stopped;
      if (jumps.breaks && jumps.continues) stopped = emit_cell("stopped", bool_constant(false));
      for (int k = 0; k < trips; ++k) emit_copy(loop, header.begin + header.step * k, stopped);
    });
    if (jumps.breaks) copies = run_once(std::move(copies));
    Expr runs =
        select(lt(0, header.step), lt(header.begin, header.end), lt(header.end, header.begin));
    if (is_constant(runs))
      emit_all(copies);
    else
      emit(If{shallow(runs), std::move(copies)});
  }

  /// Both loops count from 0, since a counter that went past the end could overflow.
  void unroll_partly(const For &loop, const For &header) {
    copies_ *= group_size + 1;
    Expr trips = shallow(trip_count(header.begin, header.end, header.step));
    auto value_in = [&](const Expr &iteration) { return header.begin + iteration * header.step; };
    For part = header;
    part.begin = index_constant(0);
    part.step = index_constant(1);
    part.end = cast(i64, trips / group_size);
    emit_loop(part, [&](const Expr &group) {
      for (int k = 0; k < group_size; ++k) emit_copy(loop, value_in(group * group_size + k), {});
    });

    Expr done = part.end * group_size;
    part.end = cast(i64, trips % group_size);
    part.kind = Loop::Serial;
    if (constant_int(part.end) != 0)
      emit_loop(part, [&](const Expr &rest) { emit_body(loop, value_in(done + rest)); });
  }

  void emit_loop(For loop, const std::function<void(const Expr &)> &emit_iteration) {
    jumps_ = {};
    loop.variable = declare(loop.variable);
    loop.body = build([&] { emit_iteration(loop.variable); });
    emit(std::move(loop));
  }

  void emit_body(const For &loop, const Expr &counter) {
    replace(loop.variable, shallow(counter));
    splice(loop.body);
  }

  void emit_copy(const For &loop, const Expr &counter, const Memory &stopped) {
    bool continues = jumps_in(loop.body).continues;
    jumps_ = {continues, stopped};
    Block copy = build([&] { emit_body(loop, counter); });
    if (continues) copy = run_once(std::move(copy));
    emit_all(copy);
    if (stopped) emit(If{emit_load(stopped), {Stmt(Break(), location())}});
  }

  Block run_once(Block body) const {
    body.emplace_back(Break(), location());
    return {Stmt(While{std::move(body)}, location())};
  }

  void emit_all(const Block &block) {
    if (needs_own_scope(block)) return emit(Scoped{block});
    for (const Stmt &stmt : block) emit(stmt);
  }

  /// Inner loops have the first claim on the limit, because they run most often.
  Weight weigh(const Block &block) {
    if (auto known = weights_.find(&block); known != weights_.end()) return known->second;
    Weight total;
    ExprWalker operations([&](const Expr &e) { total.size += is_operation(e); });
    for (const Stmt &stmt : block) {
      ++total.size;
      for_each_use(stmt, [&](const Expr &e) { operations.visit(e); });
      for_each_block(stmt, [&](const Block &inner) {
        Weight part = weigh(inner);
        bool unrolled = is_unrolled(stmt);
        total.size += part.size * (unrolled ? likely_copies(stmt.get<For>(), part.size) : 1);
        total.depth = std::max(total.depth, part.depth + (unrolled ? 3 : 1));
      });
    }
    return weights_[&block] = total;
  }

  /// Bounds that depend on an outer counter are constants in each copy of the outer loop.
  double likely_copies(const For &loop, double size) {
    if (has(loop.kind, Loop::Vectorize)) return 1;
    Bits most = ranges_.of(trip_count(loop.begin, loop.end, loop.step)).high;
    auto trips = double(nominal_trip_count(loop).value_or(most));
    for (double copies : {trips, group_size + 1.0})
      if (copies * size <= max_unrolled_size) return copies;
    return 1;
  }

  Ranges ranges_; ///< Of the input.
  PassContext &context_;
  std::unordered_map<const Block *, Weight> weights_;
  JumpPlan jumps_;
  double copies_ = 1; ///< Of the statement being visited.
  int depth_ = 0;
  bool in_launch_ = false;
};

} // namespace

Function unroll(const Function &function, PassContext &context) {
  // Copies of a body would not show that they form a sum.
  Function summed = {function.interface(), compensate_sums(function.body(), [](const Stmt &stmt) {
                       return is_unrolled(stmt) && !is_independent(stmt.get<For>().kind);
                     })};
  return Unroller(summed, context).rewrite(summed);
}

} // namespace heddle::ir
