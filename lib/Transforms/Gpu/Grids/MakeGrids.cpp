// make-grids: moves all work on the device's memory into launches.
//
// The device's memory is the inputs, the outputs and each Global. Outside launches, the pass leaves
// only serial loops, and no access to that memory but a Load, which waits for the stream. Inside
// launches, it leaves only small Locals, and no use of the host's memory but the reading of a cell.
// The grids that it makes keep to the chip's limits.
//
//   size n max 1000000                 launch blocks(b in (n + 255) >> 8) threads(t in 256)
//   for i in 0..n parallel        =>     let i = (b << 8) + t
//     B[i] = A[i] + 1                    if i < n { B[i] = A[i] + 1 }
//   B[0] = 0                           launch { B[0] = 0 }
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Rewrite.h"
#include "IR/Sums.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Transforms/Gpu/Grids/Grid.h"
#include "Transforms/Gpu/Grids/InexactValues.h"
#include "Transforms/Gpu/Grids/ScratchSlices.h"
#include "Transforms/Gpu/Grids/Serial.h"
#include "Transforms/Pass.h"

namespace heddle::ir {
namespace {

class GridMaker final : public Rewriter {
public:
  GridMaker(const Function &function, int warp_size, PassContext &context)
      : ranges_(function), warp_size_(warp_size), context_(context) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return emit(stmt);
    const auto *loop = stmt.as<For>();
    if (!loop) return Rewriter::visit(stmt);
    if (is_independent(loop->kind)) {
      Block code;
      Writer host(code, location(), ranges_);
      if (emit_grid(host, *loop, warp_size_, context_)) {
        for (const Stmt &made : code) emit(made);
        return;
      }
      context_.remark(location(),
                      "this loop runs serially, because the size of an allocation in it "
                      "depends on what the loop writes");
    }
    // Compensate the loop's sums now. Its cells may move to the device's memory, and a reduction
    // can name only a cell.
    Block serial = compensate_sums({stmt}, [&](const Stmt &any) { return any == stmt; });
    for (const Stmt &part : serial)
      if (const auto *own = part.as<For>())
        emit(serial_loop(*own, rewrite(own->body)));
      else
        emit(part);
  }

  Ranges ranges_;
  int warp_size_;
  PassContext &context_;
};

/// An inexact function may round differently on the host, which checks a call's shapes, and on the
/// device, which would use the extent.
void refuse_inexact_extents(const Interface &interface) {
  for (const Parameter &parameter : interface.parameters) {
    ExprWalker checker([&](const Expr &e) {
      if (is_operation(e) && !info(e.op()).is_exact())
        fail(parameter.location, "on a GPU, an extent of ", quote(parameter.memory.name()),
             " cannot use ", info(e.op()).name,
             ", which the host rounds otherwise; make the extent a size_var");
    });
    for (const Expr &extent : parameter.extents) checker.visit(extent);
  }
}

} // namespace

Function make_grids(const Function &function, PassContext &context) {
  refuse_inexact_extents(*function.interface());

  auto interface = std::make_shared<Interface>(*function.interface());
  int warp_size = warp_size_of(*interface, context);
  Function bound(interface, bind_inexact_values(function.body()));
  Block body = GridMaker(bound, warp_size, context).rewrite(bound.body());
  if (any_stmt(body, [](const Stmt &stmt) { return stmt.as<Warp>(); }))
    interface->warp_size = index_constant(warp_size);

  body = pass_values_between_launches(launch_serial_code({interface, body}, context), *interface);
  return slice_launches({interface, std::move(body)}, context);
}

} // namespace heddle::ir
