// place-shared: lays out each kernel's shared arrays in one run of bytes.
//
// Needs kernels. Leaves in each signature the total, and an offset for each array. The total is
// static if it is a constant that the chip allows, and is otherwise given at each launch. Wider
// elements go first, so no array needs padding.
//
//   launch ... kernel { ...         launch ... kernel { ...
//   } body {                          shared_bytes add(24, n) dynamic offsets [24, 0]
//     shared_dyn D: u8[n]    =>     } body {
//     shared S: f64[3]                shared_dyn D: u8[n]
//                                     shared S: f64[3]
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "Transforms/Gpu/KernelRewriter.h"

namespace heddle::ir {
namespace {

class SharedPlacer final : public KernelRewriter {
public:
  using KernelRewriter::KernelRewriter;

private:
  Launch rewrite_kernel(const Launch &given) override {
    KernelSignature kernel = signature_of(given);
    std::vector<const Allocate *> arrays;
    for (const Stmt &stmt : given.body)
      if (allocates_shared(stmt)) arrays.push_back(stmt.as<Allocate>());
    if (kernel.shared_bytes || arrays.empty()) return given;

    kernel.shared_offsets.resize(arrays.size());
    Expr total = index_constant(0);
    for (int width : {8, 4, 2, 1}) {
      for (size_t i = 0; i < arrays.size(); ++i) {
        if (bytes(arrays[i]->memory.type().element) != width) continue;
        Expr size = index_constant(width);
        for (const Expr &extent : arrays[i]->extents) size = shallow(size * extent);
        kernel.shared_offsets[i] = pass_scalar(kernel, "offset", total);
        total = kernel.shared_offsets[i] + size;
      }
    }
    kernel.is_shared_dynamic =
        !is_constant(total) || total.bits() > Bits(chip_.limits.static_shared_bytes);
    kernel.shared_bytes = total;
    Launch launch = given;
    launch.kernel = std::move(kernel);
    return launch;
  }
};

} // namespace

Function place_shared(const Function &function, PassContext &context) {
  return SharedPlacer(context).rewrite(function);
}

} // namespace heddle::ir
