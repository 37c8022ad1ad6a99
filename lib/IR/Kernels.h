// What a back end needs to know of the kernels that outline-kernels leaves.
#pragma once

#include "IR/Interface.h"

#include <unordered_set>

namespace heddle::ir {

/// True for a *poll*, by which a launch's thread asks whether the call has been cancelled.
inline bool is_poll(const CallOut &call) { return call.variable && !call.function; }

inline bool is_kernel(const Stmt &stmt) { return stmt.as<Launch>() && stmt.get<Launch>().kernel; }

/// It is an internal error if the launch has not been outlined.
const KernelSignature &signature_of(const Launch &);

/// The function's outlined launches, in the order of its text. Host code starts a kernel by its
/// index in this list.
std::vector<const Stmt *> kernels_of(const Function &);
/// The name, in the image, of the kernel with this index.
std::string kernel_symbol(size_t index);

/// One 64-bit word that host code passes to a kernel.
struct KernelParameter {
  enum class Kind {
    Scalar,  ///< The bits of `variable`, extended with zeros.
    Address, ///< Of the first element of `memory`.
    Stride,  ///< Of `dimension` of `memory`, in elements.
  };
  Kind kind;
  Expr variable;
  Memory memory;
  size_t dimension = 0;
};

/// The words in the order in which they are passed. Both sides of a launch follow this list.
std::vector<KernelParameter> parameters_of(const KernelSignature &);

/// An upper bound on the number of threads in a block.
int64_t max_threads_of(const KernelSignature &);

/// The strides that an array's declaration fixes.
KernelArray::Strides constant_strides(Layout, const Exprs &extents);

/// The most that a kernel may promise of each array.
class AliasFacts {
public:
  explicit AliasFacts(const Launch &);

  bool is_read_only(const Memory &array) const { return !written_.contains(array); }
  bool is_no_alias(const Memory &array) const { return is_read_only(array) || !synchronizes_; }

private:
  std::unordered_set<Memory> written_;
  bool synchronizes_ = false; ///< Through a barrier or an atomic, a thread may see another's write.
};

} // namespace heddle::ir
