// Checks an outlined kernel against its signature.
#include "IR/Kernels.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Verify/Verifier.h"
#include "IR/Walk.h"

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
    if (facts.role == Role::Cell || !facts.extents)
      refuse(name, " is a cell or a table, which a kernel cannot take as an array");
    if (array.strides != constant_strides(facts.layout, *facts.extents))
      refuse("the strides of ", name, " are not those of its declaration");
  }
}

void Verifier::check_closed(const Launch &launch, const KernelSignature &kernel) {
  std::unordered_set<const void *> visible = {launch.thread.get()};
  auto add = [&](const auto &symbol) {
    if (!visible.insert(symbol.get()).second)
      refuse("the kernel takes ", quote(symbol.name()), " twice");
  };
  for (const Expr &variable : launch.variables) add(variable);
  for (const Expr &scalar : kernel.scalars) add(scalar);
  AliasFacts facts(launch.body);
  for (const auto &[memory, strides, is_read_only, is_no_alias] : kernel.arrays) {
    add(memory);
    if (is_read_only && !facts.is_read_only(memory))
      refuse("the kernel writes ", quote(memory.name()), ", which it takes as read_only");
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
  for (Axis axis : thread_axes)
    if (const Expr &extent = launch.extent(axis);
        !is_constant(extent) && !visible.contains(extent.get()))
      refuse("the extent of ", name_of(axis), " must be a constant or one of the kernel's scalars");
}

} // namespace heddle::ir
