#include "IR/Kernels.h"

#include "IR/Fold.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Support/Limits.h"
#include "Support/Text.h"

namespace heddle::ir {

const KernelSignature &signature_of(const Launch &launch) {
  if (!launch.kernel) internal_error("a launch has not been outlined");
  return *launch.kernel;
}

std::vector<const Stmt *> kernels_of(const Function &function) {
  std::vector<const Stmt *> kernels;
  walk(function.body(), [&](const Stmt &stmt) {
    if (is_kernel(stmt)) kernels.push_back(&stmt);
  });
  return kernels;
}

std::string kernel_symbol(size_t index) { return concat("heddle_kernel_", index); }

std::vector<KernelParameter> parameters_of(const KernelSignature &kernel) {
  using Kind = KernelParameter::Kind;
  std::vector<KernelParameter> words;
  words.reserve(kernel.scalars.size() + kernel.arrays.size());
  for (const Expr &scalar : kernel.scalars) words.push_back({Kind::Scalar, scalar});
  for (const KernelArray &array : kernel.arrays) {
    words.push_back({Kind::Address, {}, array.memory});
    for (size_t d = 0; d < array.strides.size(); ++d)
      if (!array.strides[d]) words.push_back({Kind::Stride, {}, array.memory, d});
  }
  if (const auto &log = kernel.log) {
    words.push_back({Kind::Address, {}, log->words});
    words.push_back({Kind::Scalar, log->first_site});
    words.push_back({Kind::Scalar, log->ticket});
  }
  return words;
}

int64_t max_threads_of(const KernelSignature &kernel) {
  int64_t threads = 1;
  for (Axis axis : thread_axes) threads *= kernel.bounds[size_t(axis)];
  return std::min(threads, max_block_threads);
}

KernelArray::Strides constant_strides(Layout layout, const Exprs &extents) {
  KernelArray::Strides strides(extents.size());
  Expr stride = index_constant(1);
  for (size_t d = extents.size(); d-- > 0 && layout != Layout::Strided;) {
    strides[d] = constant_int(stride);
    if (layout == Layout::Rows || !is_constant(extents[d])) break;
    stride = stride * extents[d];
  }
  return strides;
}

AliasFacts::AliasFacts(const Launch &launch) {
  // A thread learns nothing of another's writes from the log.
  Memory log = launch.kernel && launch.kernel->log ? launch.kernel->log->words : Memory();
  walk(launch.body, [&](const Stmt &stmt) {
    synchronizes_ |= effects(stmt).barrier;
    for_each_access(stmt, [&](const Access &access) {
      // An atomic load may be watching for a write by another call.
      if (access.writes() || access.is_atomic()) written_.insert(access.memory);
      synchronizes_ |= access.is_atomic() && access.memory != log;
    });
  });
}

} // namespace heddle::ir
