// unroll-and-jam: runs several iterations of an outer loop in each iteration of a Vectorize loop
// inside it, where they then share loads or reach neighbouring elements.
//
// Each element still gets the same operations in the same order, so no result changes.
//
//   for i in 0..m                      for i in 0..m & -2 step 2
//     for j in 0..n vectorize            for j in 0..n vectorize
//       C[i, j] = x[i] * y[j]    =>        t = y[j]; C[i, j] = x[i] * t; C[i + 1, j] = x[i + 1] * t
//                                      the old loop, for the rest
#include "Analysis/Trips.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Bounds/Guards.h"
#include "Transforms/Cpu/Loops/JamPlan.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

/// Interleaves copies of a body, which all have the original's shape.
class Zipper final : public Rewriter {
public:
  explicit Zipper(const JamPlan &plan) : plan_(plan) {}

  Block zip(const Block &original, const std::vector<Block> &copies) {
    Copies blocks;
    blocks.reserve(copies.size());
    for (const Block &copy : copies) blocks.push_back(&copy);
    return build([&] { zip_into(original, blocks); });
  }

private:
  using Copies = std::vector<const Block *>;

  void zip_into(const Block &original, const Copies &copies) {
    for (size_t first = 0; first < original.size();) {
      size_t end = first;
      while (end < original.size() && !plan_.fused.contains(&original[end])) ++end;
      for (const Block *copy : copies)
        for (size_t i = first; i < end; ++i) {
          if (copy == copies[0] || !plan_.shared.contains(&original[i]))
            splice((*copy)[i]);
          else
            replace((*copy)[i].get<Load>().variable, rewrite((*copies[0])[i].get<Load>().variable));
        }
      if (end < original.size())
        emit_at(original[end].location(), [&] { fuse(original, copies, end); });
      first = end + 1;
    }
  }

  void fuse(const Block &original, const Copies &copies, size_t place) {
    const For &first = (*copies[0])[place].get<For>();
    For fused{first.variable, rewrite(first.begin), rewrite(first.end), rewrite(first.step),
              first.kind};
    fused.body = build([&] {
      Copies bodies;
      for (const Block *copy : copies) {
        const For &loop = (*copy)[place].get<For>();
        if (&loop != &first) replace(loop.variable, first.variable);
        fused.reductions.insert(fused.reductions.end(), loop.reductions.begin(),
                                loop.reductions.end());
        bodies.push_back(&loop.body);
      }
      zip_into(original[place].get<For>().body, bodies);
      // The copies have updated one element in turn, so only the last store remains.
      for (const auto &[memory, held] : std::exchange(held_, {})) emit(held);
    });
    emit(std::move(fused));
  }

  void visit(const Stmt &stmt) override {
    if (const auto *store = stmt.as<Store>(); store && plan_.forwarded.contains(store->memory)) {
      Store own{store->memory, rewrite(store->indices),
                emit_let(store->memory.name(), rewrite(store->value))};
      auto old = find_held(store->memory);
      if (old != held_.end()) held_.erase(old);
      held_.emplace_back(store->memory, Stmt(std::move(own), stmt.location()));
    } else if (const auto *load = stmt.as<Load>(); load && find_held(load->memory) != held_.end()) {
      replace(load->variable, find_held(load->memory)->second.get<Store>().value);
    } else {
      Rewriter::visit(stmt);
    }
  }

  using Held = std::vector<std::pair<Memory, Stmt>>;
  Held::iterator find_held(const Memory &memory) {
    return std::ranges::find(held_, memory, &Held::value_type::first);
  }

  const JamPlan &plan_;
  Held held_; ///< The latest store to each forwarded array.
};

class Jammer final : public Rewriter {
public:
  Jammer(const Function &function, PassContext &context) : ranges_(function), context_(context) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>() || is_loop_with(stmt, Loop::Vectorize)) return emit(stmt);
    auto is_vector_loop = [](const Stmt &inner) { return is_loop_with(inner, Loop::Vectorize); };
    if (!stmt.as<For>() || std::ranges::none_of(stmt.get<For>().body, is_vector_loop))
      return Rewriter::visit(stmt);
    // Jamming would change which check fails first, so the old loop does all the work if one may.
    InvariantGuards guards(stmt);
    Stmt unchecked = guards.without_checks();
    const For *loop = unchecked.as<For>();
    std::optional<JamPlan> plan = plan_jam(*loop, ranges_, Chip::of(context_.target));
    if (!plan) return Rewriter::visit(stmt);
    context_.choices.add(Choice::Jam);

    Expr jammed = count_trips(*loop, ranges_) & -plan->copies;
    for (const Expr &passes : guards.conditions())
      jammed = shallow(select(passes, jammed, index_constant(0)));
    Expr whole = shallow(loop->begin + jammed);
    Expr first = make_variable(loop->variable.name(), i64);
    std::vector<Block> copies;
    copies.reserve(plan->copies);
    for (int k = 0; k < plan->copies; ++k)
      copies.push_back(clone(loop->body, {{{loop->variable, first + k}}}));
    // Cloning may have folded or bound something, which would put the copies out of step.
    if (!std::ranges::all_of(copies, [&](auto &copy) { return has_same_shape(loop->body, copy); }))
      return emit(stmt);
    emit(For{first,
             loop->begin,
             whole,
             index_constant(plan->copies),
             loop->kind,
             {},
             Zipper(*plan).zip(loop->body, copies)});
    For rest = stmt.get<For>();
    rest.begin = whole;
    emit(std::move(rest));
  }

  static bool has_same_shape(const Block &a, const Block &b) {
    size_t count = 0;
    walk(a, [&](const Stmt &) { ++count; });
    walk(b, [&](const Stmt &) { --count; });
    return count == 0;
  }

  Ranges ranges_;
  PassContext &context_;
};

} // namespace

Function unroll_and_jam(const Function &function, PassContext &context) {
  Block body = Jammer(function, context).rewrite(function.body());
  // Simplifying makes one node of what the copies have in common.
  return body == function.body() ? function
                                 : simplify({function.interface(), std::move(body)}, context);
}

} // namespace heddle::ir
