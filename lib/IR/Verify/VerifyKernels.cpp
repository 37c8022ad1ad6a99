// Checks a kernel against its signature, and the statements that stand only in kernels.
#include "IR/Kernels.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Threads.h"
#include "IR/Verify/Verifier.h"
#include "IR/Walk.h"
#include "Support/Limits.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace heddle::ir {

void Verifier::check(const KernelSignature &kernel) {
  for (size_t i = 0; i < kernel.bounds.size(); ++i) {
    int64_t limit = Axis(i) < Axis::ThreadX ? max_blocks : max_block_threads;
    if (kernel.bounds[i] < 1 || kernel.bounds[i] > limit)
      refuse("the bound on ", name_of(Axis(i)), " must be from 1 to ", limit);
  }
  for (const Expr &scalar : kernel.scalars) {
    if (!scalar || !is_variable(scalar)) refuse("a kernel's scalar must be a variable");
    expect(scalar, scalar.dtype(), "a kernel's scalar");
  }
  for (const KernelArray &array : kernel.arrays) {
    const MemoryFacts &facts = use(array.memory);
    std::string name = quote(array.memory.name());
    if (facts.role == Role::Cell)
      refuse(name, " is a cell, which a kernel cannot take as an array");
    // Only a table has no extents here.
    if (array.strides !=
        (facts.extents ? constant_strides(facts.layout, *facts.extents) : KernelArray::Strides{1}))
      refuse("the strides of ", name, " are not those of its declaration");
  }
  for (const Expr &offset : kernel.shared_offsets) expect(offset, i64, "an offset");
  if (!kernel.shared_bytes) return;
  expect(kernel.shared_bytes, i64, "the size of the shared memory");
  if (!kernel.is_shared_dynamic &&
      constant_bits(kernel.shared_bytes).value_or(-1) > max_shared_bytes)
    refuse("the size of static shared memory must be a constant from 0 to ", max_shared_bytes);
}

void Verifier::check_kernel(const Launch &launch, const KernelSignature &kernel, Exprs counters) {
  check(kernel);
  const Location &at = where();
  Context body = inside(Enclosure::Launch);
  body.kernel = &kernel;
  // The log is visible to the body alone.
  int outer = std::exchange(here_.block, open_block());
  if (const auto &log = kernel.log) {
    declare(log->words, {make_constant(i64, 0)}, Role::Array, false);
    counters.insert(counters.end(), {log->first_site, log->ticket});
  }
  check(launch.body, body, counters);
  close_block(std::exchange(here_.block, outer));
  move_to(at);
  check_closed(launch, kernel);
}

void Verifier::check_closed(const Launch &launch, const KernelSignature &kernel) {
  std::unordered_set<const void *> visible = {launch.thread.get()};
  auto add = [&](const auto &symbol) {
    if (!visible.insert(symbol.get()).second)
      refuse("the kernel takes ", quote(symbol.name()), " twice");
  };
  for (const Expr &variable : launch.variables) add(variable);
  for (const Expr &scalar : kernel.scalars) add(scalar);
  if (kernel.log) visible.insert({kernel.log->first_site.get(), kernel.log->ticket.get()});
  AliasFacts facts(launch);
  for (const auto &[memory, strides, is_read_only, is_no_alias] : kernel.arrays) {
    add(memory);
    if (is_read_only && !facts.is_read_only(memory))
      refuse("the kernel has a store or an atomic on ", quote(memory.name()),
             ", which it takes as read_only");
    if (is_no_alias && !facts.is_no_alias(memory))
      refuse("the kernel writes ", quote(memory.name()),
             " and has a barrier or an atomic, so it cannot take it as no_alias");
  }

  auto expect_visible = [&](const auto &symbol) {
    if (!visible.contains(symbol.get()))
      refuse("the kernel uses ", quote(symbol.name()), ", which is not one of its parameters");
  };
  FreeSymbols free = free_symbols(launch.body);
  for (const Expr &variable : free.variables) expect_visible(variable);
  for (const Memory &memory : free.memories)
    if (memories_.at(memory.get()).extents) expect_visible(memory);
  auto expect_passed = [&](const Expr &e, const auto &...what) {
    if (!is_constant(e) && !visible.contains(e.get()))
      refuse(what..., " must be a constant or one of the kernel's scalars");
  };
  for (Axis axis : thread_axes) expect_passed(launch.extent(axis), "the extent of ", name_of(axis));
  for (const Expr &offset : kernel.shared_offsets) expect_passed(offset, "an offset");
  auto arrays = kernel.shared_bytes ? std::ranges::count_if(launch.body, allocates_shared) : 0;
  if (std::ssize(kernel.shared_offsets) != arrays)
    refuse("the kernel has ", arrays, " shared arrays but ", kernel.shared_offsets.size(),
           " offsets");
}

void Verifier::check(const WideAccess &access) {
  if (!here_.kernel) refuse("a wide access must stand in a kernel");
  access.is_store() ? check_writable(access.memory) : use(access.memory);
  Type type = access.memory.type();
  if (access.indices.empty() || type == Type(boolean))
    refuse("a wide access cannot work on ", quote(access.memory.name()),
           ", which has rank 0 or holds booleans");
  if (access.count() < 2 || access.count() > max_lanes || !std::has_single_bit(access.count()))
    refuse("a wide access takes a power of two elements, from 2 to ", max_lanes, ", not ",
           access.count());
  check_access(access.memory, access.indices, {}, 1);
  for (const Expr &value : access.values) expect(value, type, "a stored value");
  for (const Expr &variable : access.variables) bind(variable, type);
}

void Verifier::check(const Exit &) {
  if (!here_.kernel || !here_.kernel->log) refuse("an exit must stand in a kernel that has a log");
}

void Verifier::check_is_not_logged(const char *what) const {
  if (here_.kernel && here_.kernel->log) refuse(what, " cannot stand in a kernel that has a log");
}

DType Verifier::index_type(const Expr &sample) const {
  return here_.kernel && sample && sample.dtype() == i32 ? i32 : i64;
}

} // namespace heddle::ir
