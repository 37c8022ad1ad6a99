#include "Builder/BufferState.h"
#include "Builder/Launch.h"
#include "Builder/Typing.h"
#include "IR/Fold.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "heddle/Builder/IRBuilder.h"

#include <algorithm>

namespace heddle {
namespace {

using detail::BufferState;
using detail::Call;

/// One i64 for each dimension of `memory`.
ir::Exprs per_dimension(Call &call, const ir::Memory &memory, std::span<const Operand> operands,
                        std::string_view what) {
  if (std::ssize(operands) != memory.rank())
    call.fail(quote(memory.name()), " has rank ", memory.rank(), ", and needs ", what,
              " for each dimension; it was given ", operands.size());
  ir::Exprs exprs;
  exprs.reserve(operands.size());
  for (const Operand &operand : operands) exprs.push_back(as_index(call, operand, what));
  return exprs;
}

ir::Exprs extents_of(Call &call, const ir::Memory &memory, const Extents &extents) {
  ir::Exprs exprs = per_dimension(call, memory, Call::operands(extents), "an extent");
  for (const ir::Expr &extent : exprs)
    if (auto size = ir::constant_int(extent); size && (*size < 0 || *size > max_size))
      call.fail("an extent of ", quote(memory.name()), " is ", *size, ", outside 0 to ", max_size);
  return exprs;
}

void check_local(const Call &call, const BufferState &array) {
  int64_t size = bytes(array.memory.type().element);
  for (const ir::Expr &extent : array.extents) {
    std::optional<int64_t> count = ir::constant_int(extent);
    if (!count)
      call.fail("the Local buffer ", quote(array.memory.name()),
                " needs constant extents; use Scope::Global for a size known only at run time");
    // Both factors saturate just past the limit, so the product cannot overflow.
    size = std::min(size * std::min(*count, max_local_bytes + 1), max_local_bytes + 1);
  }
  if (size > max_local_bytes)
    call.fail("the Local buffer ", quote(array.memory.name()), " is over the limit of ",
              max_local_bytes, " bytes; use Scope::Global");
}

void check_shared(const Call &call, const BufferState &array, Scope scope) {
  ir::ExprWalker check([&](const ir::Expr &e) {
    if (is_variable(e) && e != call.state().interface.warp_size)
      call.fail("the extents of the ", scope == Scope::Shared ? "Shared buffer " : "Fragment ",
                quote(array.memory.name()),
                " may use only constants and the warp size; use Scope::SharedDyn for a size known "
                "only at run time");
  });
  for (const ir::Expr &extent : array.extents) check.visit(extent);
}

} // namespace

const ir::Memory &detail::reach(const Call &call, const BufferState &array) {
  if (array.is_shared && !call.state().launch())
    call.fail("the shared buffer ", quote(array.memory.name()), ", made",
              detail::at_line(array.site),
              ", exists only inside a launch; call b.thread_axis first, or use Scope::Global");
  return array.memory;
}

BufferState detail::make_array(Call &call, std::string_view name, DType type,
                               const Extents &extents) {
  size_t rank = Call::operands(extents).size();
  if (rank > max_rank) call.fail(quote(name), " has rank ", rank, "; the limit is ", max_rank);
  ir::Memory memory = ir::make_memory(std::string(name), call.checked(type), int(rank));
  return {memory, extents_of(call, memory, extents)};
}

void detail::check_writable(const Call &call, const BufferState &array) {
  if (array.is_table) call.fail(quote(array.memory.name()), " is a table, and cannot be stored to");
  if (array.is_input)
    call.fail(quote(array.memory.name()),
              " is an input, and cannot be stored to; declare it with b.output");
}

Buffer IRBuilder::allocate(std::string_view name, DType type, Extents extents, Scope scope,
                           Site site) {
  Call call(*state_, site);
  if (scope < Scope::Global || scope > Scope::Fragment) call.fail(int(scope), " is not a Scope");
  BufferState array = make_array(call, name, type, extents);
  if (scope == Scope::Local) check_local(call, array);
  if (scope == Scope::Shared || scope == Scope::Fragment) check_shared(call, array, scope);
  if (scope == Scope::Global || scope == Scope::SharedDyn) {
    compute_before_launch(call, array.extents, concat("an extent of ", quote(name)));
    require_no_overflow(call, array.extents,
                        concat("cannot allocate ", quote(name), ": an extent"));
  }
  array.is_shared = ir::is_shared(scope);
  array.is_threads_own = scope == Scope::Local && state_->launch();
  ir::Allocate allocation{array.memory, scope, array.extents};
  if (is_cell(allocation)) array.cell_region = state_->innermost();
  array.site = site;
  call.emit(std::move(allocation));
  return {std::make_shared<BufferState>(std::move(array)), *state_, site};
}

Buffer IRBuilder::table_of_bytes(std::string_view name, DType type, std::string_view bytes,
                                 Site site) {
  Call call(*state_, site);
  if (std::ssize(bytes) > max_table_bytes)
    call.fail("the table ", quote(name), " has ", bytes.size(), " bytes; the limit is ",
              max_table_bytes, ". Pass it as an input");
  const ir::Table &table = state_->interface.tables.emplace_back(
      ir::Table{ir::make_memory(std::string(name), type, 1),
                std::make_shared<const std::string>(bytes), call.location()});
  BufferState array{.memory = table.memory, .extents = {table.length()}, .is_table = true};
  return {std::make_shared<BufferState>(std::move(array)), *state_, site};
}

void IRBuilder::prefetch(const Tile &tile, Site site) {
  Call call(*state_, site);
  call.emit(ir::Prefetch{reach(call, tile.buffer_.use(call)), tile.origin_, tile.shape_});
}

Buffer &Buffer::operator=(Buffer other) & {
  rebind(other);
  array_ = std::move(other.array_);
  return *this;
}

const BufferState &Buffer::use(Call &call) const {
  if (!array_) call.fail("this buffer is empty: nothing was assigned to it");
  call.use(*this, "buffer");
  return *array_;
}

Element Buffer::element(std::span<const Operand> operands, detail::Site site) const {
  Call call(site);
  const ir::Memory &memory = reach(call, use(call));
  ir::Exprs indices = per_dimension(call, memory, operands, "an index");
  // If the element turns out to be stored to, nothing uses this load, and `finish` drops it.
  Value loaded = call.result(call.load(memory, indices));
  return {std::move(loaded), array_, std::move(indices)};
}

Tile Buffer::tile(Extents origin, Extents shape, detail::Site site) const {
  Call call(site);
  Tile tile(*this, site);
  tile.origin_ = per_dimension(call, use(call).memory, Call::operands(origin), "an index");
  tile.shape_ = extents_of(call, array_->memory, shape);
  return tile;
}

DType Buffer::dtype(detail::Site site) const {
  Call call(site);
  return (array_ ? *array_ : use(call)).memory.type().element;
}

Values Buffer::shape(detail::Site site) const {
  Call call(site);
  Values extents;
  for (const ir::Expr &extent : use(call).extents) extents.push_back(call.result(extent));
  return extents;
}

Tile::Tile(const Buffer &buffer, detail::Site site) : buffer_(buffer, site) {
  Call call(site);
  shape_ = buffer.use(call).extents;
  origin_.assign(shape_.size(), ir::index_constant(0));
}

void Element::operator=(Value other) & {
  Value::operator=(std::move(other));
  array_.reset();
}

const BufferState &Element::place(Call &call) const {
  if (!array_) call.fail("this element was rebound to a value, and names no place to store to");
  call.use(*this, "element");
  return *array_;
}

const BufferState &Element::target(Call &call) const {
  check_writable(call, place(call));
  if (array_->cell_region)
    call.check_cell_write(array_->memory, *array_->cell_region, array_->site);
  return *array_;
}

void Element::store(const Operand &value) {
  Call call(site());
  const ir::Memory &memory = target(call).memory;
  call.emit(ir::Store{memory, indices_, convert(call, call.read(value), memory.type().element)});
}

void Element::update(ir::Op op, const Operand &operand) {
  Call call(site());
  const ir::Memory &memory = target(call).memory;
  // As in C++, the place is read after the right side, which may have changed it.
  ir::Expr value = operate(call, op, {{call.load(memory, indices_)}, call.read(operand)});
  call.emit(ir::Store{memory, indices_, convert(call, {value}, memory.type().element)});
}

} // namespace heddle
