// The half of the verifier that knows declarations and statements.
#pragma once

#include "IR/Interface.h"
#include "IR/Verify/VerifyExpr.h"

#include <optional>

namespace heddle::ir {

class Verifier : ExprVerifier {
public:
  void check(const Function &);

private:
  /// What a Break or a Continue would leave.
  enum class Enclosure { Function, SerialLoop, IndependentLoop, Task, Launch };

  /// What holds for all statements of a block.
  struct Context {
    int block = 0;
    int depth = 0;
    int concurrency = 0; ///< How many independent loops, Tasks and launches stand around it.
    Enclosure enclosure = Enclosure::Function;
    bool in_vectorize = false;
    int launch = 0; ///< The block that is the body of the launch around it, or 0.
    const KernelSignature *kernel = nullptr; ///< Of that launch, if it has one.

    bool allows_vectors() const { return !in_vectorize && launch == 0; }
  };

  struct MemoryFacts {
    enum class Role { Input, Array, Cell };
    Role role;
    int block;
    int concurrency; ///< The only one at which a cell may be written.
    /// Set inside an independent loop that reduces into this cell.
    std::optional<Op> combiner;
    const For *clause = nullptr;    ///< The innermost loop that reduces into it.
    const Exprs *extents = nullptr; ///< Null for a table.
    Layout layout = Layout::Dense;
  };
  using Role = MemoryFacts::Role;

  void check(const Interface &interface);
  void check(const Parameter &parameter);
  void check(const Stmt &stmt);
  /// `counters` are the integer variables that the statement binds for its body.
  void check(const Block &body, Context context, const Exprs &counters = {});
  Context inside(Enclosure enclosure) const;
  void check(const Let &let);
  void check(const Load &load);
  void check(const Store &store);
  void check_access(const Memory &memory, const Exprs &indices, const Expr &mask, int lanes);
  /// There is one a dimension, and each is a scalar or has `lanes`.
  void check_indices(const Memory &memory, const Exprs &indices, int lanes, const char *what,
                     DType type = i64);
  MemoryFacts &check_writable(const Memory &memory);
  void check(const Allocate &allocate);
  void check(const Prefetch &prefetch);
  void check(const For &loop);
  /// With the rules of its reductions.
  void check_body(const For &loop, const Context &body);
  MemoryFacts &check(const Reduction &reduction, const For &loop);
  void check(const Task &task);

  // In VerifyThreads.cpp.
  void check(const Launch &launch);
  void check_shared(const Allocate &allocate);
  void check(const Barrier &barrier);
  void check(const Atomic &atomic);
  void check(const Warp &warp);
  void check_serial(const char *what) const;
  /// For an operand that only some ops have.
  void expect_if(bool is_wanted, const Expr &e, Type type, const char *what);

  // In VerifyKernels.cpp.
  void check(const KernelSignature &kernel);
  /// `counters` are the launch's own variables.
  void check_kernel(const Launch &launch, const KernelSignature &kernel, Exprs counters);
  void check_closed(const Launch &launch, const KernelSignature &kernel);
  void check(const WideAccess &access);
  void check(const Exit &exit);
  void check_is_not_logged(const char *what) const;
  /// The type of a loop's counter or an access's indices: i64, or in a kernel also i32.
  DType index_type(const Expr &sample) const;

  // In VerifyCallOuts.cpp.
  void check(const Table &table);
  void check(const Require &require);
  void check_bounds_check(const Require &);
  void check(const CallOut &call);

  // In VerifyTiles.cpp.
  void check(const ForEach &each);
  void check(const Accumulate &loop);

  void check_combiner(Op op, Type type) const;
  void check_jump(const char *jump) const;
  void bind(const Expr &variable, Type type, const MemoryNode *partial = nullptr);
  MemoryFacts &declare(const Memory &memory, const Exprs &extents, Role role, bool is_local);
  MemoryFacts &use(const Memory &memory);
  Facts use(const Expr &e);
  void expect(const Expr &e, Type type, const char *what);
  [[noreturn]] void refuse_vectors() const;

  Context here_;
  Expr warp_size_;
  size_t host_functions_ = 0;
  std::unordered_map<const MemoryNode *, MemoryFacts> memories_;
};

} // namespace heddle::ir
