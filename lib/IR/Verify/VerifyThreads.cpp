// Checks launches, and barriers, atomics and warp operations.
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Text/Spelling.h"
#include "IR/Threads.h"
#include "IR/Verify/Verifier.h"
#include "IR/Walk.h"

namespace heddle::ir {

void Verifier::check(const Launch &launch) {
  check_serial("a launch");
  for (const Expr &extent : launch.extents) expect(extent, i64, "an axis's extent");
  Exprs counters(launch.variables.begin(), launch.variables.end());
  counters.push_back(launch.thread);
  if (launch.kernel) return check_kernel(launch, *launch.kernel, counters);
  check(launch.body, inside(Enclosure::Launch), counters);
}

void Verifier::check_shared(const Allocate &allocate) {
  std::string name = quote(allocate.memory.name());
  if (here_.launch == 0 || here_.launch != here_.block)
    refuse("the shared memory ", name, " must stand directly in a launch");
  ExprWalker fixed([&](const Expr &e) {
    if (is_variable(e) && e != warp_size_)
      refuse("the extents of the shared ", name, " may use only constants and the warp size");
  });
  for (const Expr &extent : allocate.extents) {
    if (allocate.scope != Scope::SharedDyn) fixed.visit(extent);
    if (use(extent).block >= here_.launch)
      refuse("the extents of the shared_dyn ", name, " may use only values from before the launch");
  }
}

void Verifier::check(const Barrier &barrier) {
  if (!here_.launch) refuse("a barrier must stand in a launch");
  if (!barrier.vote && !barrier.variable) return;
  expect(barrier.vote, boolean, "a vote");
  bind(barrier.variable, boolean);
}

void Verifier::check(const Atomic &atomic) {
  const Memory &memory = atomic.memory;
  AtomicOp op = atomic.op;
  bool only_loads = op == AtomicOp::Load;
  if (use(memory).role == Role::Cell || memory.type().is_vector())
    refuse("an atomic cannot work on ", quote(memory.name()), ", which is a cell or holds vectors");
  if (!only_loads) check_writable(memory);
  bool is_bitwise = op == AtomicOp::And || op == AtomicOp::Or || op == AtomicOp::Xor;
  TypeSet accepts = is_bitwise            ? TypeSet::Bitwise
                    : op == AtomicOp::Add ? TypeSet::Numbers
                                          : TypeSet::All;
  if (!contains(accepts, memory.type().element))
    refuse("atomic ", word_for(atomic_keywords, op), " does not take ", memory.type());

  const Expr &sample = only_loads ? atomic.variable : atomic.value;
  if (only_loads && !sample) refuse("an atomic load must bind a variable");
  Type type(memory.type().element, sample ? sample.lanes() : 1);
  expect_if(!only_loads, atomic.value, type, "an atomic's value");
  expect_if(op == AtomicOp::CompareExchange, atomic.expected, type, "an expected value");
  check_access(memory, atomic.indices, atomic.mask, type.lanes);
  if (atomic.variable) bind(atomic.variable, type);
}

void Verifier::check(const Warp &warp) {
  if (!here_.launch) refuse("a warp operation must stand in a launch");
  if (!warp_size_) refuse("a function that has a warp operation must declare its warp_size");
  bool is_ballot = warp.op == WarpOp::Ballot;
  bool is_primitive = is_ballot || warp.op == WarpOp::Shuffle || warp.op == WarpOp::ShuffleXor;
  if (here_.kernel && (!is_primitive || warp.mask))
    refuse("a kernel's warp operation must be a ballot, a shuffle or a shuffle_xor, with no mask");
  DType type = is_ballot || !warp.value ? boolean : warp.value.dtype();
  expect(warp.value, type, "the value of this warp operation");
  expect_if(is_shuffle(warp.op), warp.operand, i64, "a shuffle's operand");
  if (warp.op == WarpOp::Reduce) check_combiner(warp.combiner, type);
  if (warp.mask) expect(warp.mask, boolean, "the mask");
  bind(warp.variable, is_ballot ? u64 : type);
}

void Verifier::check_serial(const char *what) const {
  if (here_.concurrency > 0)
    refuse(what, " cannot stand in a launch, a task, or a parallel or vectorized loop");
}

void Verifier::expect_if(bool is_wanted, const Expr &e, Type type, const char *what) {
  if (is_wanted) return expect(e, type, what);
  if (e) refuse("this operation has no use for ", what);
}

} // namespace heddle::ir
