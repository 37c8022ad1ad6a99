#include "Builder/Call.h"

#include "IR/Make.h"
#include "IR/Tiles.h"

#include <algorithm>

namespace heddle::detail {

Call::Call(BuilderState &state, Site site) : state_(&state), site_(site) {
  if (state.finished()) fail("the builder of ", quote(state.interface.name), " has finished");
}

Location Call::location() const {
  if (pinned_.known()) return pinned_;
  if (BuilderState *state = state_ ? state_ : BuilderState::running()) return state->locate(site_);
  return is_users(site_) ? Location(site_.file_name(), int(site_.line())) : Location();
}

void Call::check_open(const Region &region, Site bound, std::string_view what) const {
  if (region.owner) return;
  if (region.depth == 0)
    fail("this ", what, " was made", at_line(bound),
         " by a builder that has finished; a handle cannot outlive its builder or serve another "
         "builder");
  fail("this ", what, " was made or rebound", at_line(bound), ", inside the scope at ",
       region.location,
       ", which has closed. To bring a result out of a scope, store it to a b.var ",
       "or a buffer that was made before the scope");
}

void Call::use(const Region &region, Site bound, std::string_view what) {
  check_open(region, bound, what);
  if (state_ && state_ != region.owner)
    fail("this ", what, " was made", at_line(bound), " by another builder: that of ",
         quote(region.owner->interface.name), ", not that of ", quote(state_->interface.name));
  state_ = region.owner;
}

void Call::use(const Handle &handle, std::string_view what) {
  if (handle.owned_)
    use(*handle.region_, handle.site_, what);
  else if (handle.region_)
    check_open(*handle.region_, handle.site_, what);
  handle.note_read(site_);
}

ir::Expr Call::read(const Value &value) {
  if (!value.expr_) fail("this value is empty: nothing was assigned to it");
  use(value, "value");
  return value.expr_;
}

ir::Exprs Call::read(const Values &values) {
  ir::Exprs exprs;
  for (const Value &value : values) exprs.push_back(read(value));
  return exprs;
}

DType Call::checked(DType type) const {
  if (std::ranges::count(all_dtypes, type) == 0) fail(int(type), " is not a DType");
  return type;
}

Value Call::result(ir::Expr expr) const {
  BuilderState *owner = ir::is_constant(expr) ? nullptr : state_;
  return {std::move(expr), owner, site_};
}

Values Call::results(const ir::Exprs &exprs) const {
  Values values;
  for (const ir::Expr &e : exprs) values.push_back(result(e));
  return values;
}

ir::Expr Call::let(const ir::Expr &value) const {
  ir::Expr variable = ir::make_variable("t", value.type());
  emit(ir::Let{variable, value});
  return variable;
}

ir::Expr Call::load(const ir::Memory &memory, ir::Exprs indices) const {
  ir::Expr variable = ir::make_variable(memory.name(), memory.type());
  emit(ir::Load{variable, memory, std::move(indices)});
  return variable;
}

void Call::declare_cell(const ir::Memory &cell, const ir::Expr &initial) const {
  emit(ir::Allocate{cell, Scope::Local, {}});
  if (initial) emit(ir::Store{cell, {}, initial});
}

void Call::check_cell_write(const ir::Memory &cell, const Region &region, Site made) const {
  if (const Region *loop = state_->independent_loop_inside(region))
    fail("the variable ", quote(cell.name()), ", made", at_line(made), " outside the ",
         ir::name_of_independent(*loop->loop), " at ", loop->location,
         ", is written by iterations that must be independent; use b.reduce or an atomic");
}

} // namespace heddle::detail
