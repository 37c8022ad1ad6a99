// flatten-blocks: puts all of a block's threads along x, if it has warp operations.
//
// It is for a chip whose warps end with each row of a block, or lie in an unspecified way across
// rows. Needs launches that are checked, so that errors still name the author's axes.
//
//   launch threads(x in 8, y in 4) {    =>    launch threads(t in 32) {
//     ...                                       let x = rem(t, 8)
//                                               let y = div(t, 8)
#include "IR/Fold.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

class BlockFlattener final : public Rewriter {
private:
  void visit(const Stmt &stmt) override {
    const auto *given = stmt.as<Launch>();
    if (!given) return Rewriter::visit(stmt);
    if (!has_warps_across_rows(stmt)) return emit(stmt);
    Launch flat = *given;
    flat.body = build([&] {
      Expr rest = given->thread;
      for (Axis axis : thread_axes) {
        emit(Let{given->variable(axis), rest % given->extent(axis)});
        rest = rest / given->extent(axis);
      }
      emit(given->body);
    });
    for (Axis axis : thread_axes) {
      flat.variables[size_t(axis)] = make_variable("thread", i64);
      flat.extents[size_t(axis)] = axis == Axis::ThreadX ? thread_count(*given) : index_constant(1);
    }
    emit(std::move(flat));
  }
};

} // namespace

Function flatten_blocks(const Function &function, PassContext &) {
  return BlockFlattener().rewrite(function);
}

} // namespace heddle::ir
