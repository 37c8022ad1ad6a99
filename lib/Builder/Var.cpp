#include "heddle/Builder/Var.h"

#include "Builder/Typing.h"
#include "IR/Make.h"
#include "heddle/Builder/IRBuilder.h"

namespace heddle {

/// A std::vector that grows inside a scope copies its Vars and destroys the originals, and the
/// copies must go on to serve the scope outside. So a copy is the heir of its original: it takes
/// over the cell if the original is destroyed before either is written.
struct detail::Variable {
  ir::Memory cell;
  std::shared_ptr<const Region> region;
  Site site;
  bool in_launch;
  std::weak_ptr<Variable> heir;
  bool written = false;
};

namespace {

using detail::Call;
using detail::Variable;

std::shared_ptr<Variable> declare(const Call &call, std::string name, const ir::Expr &initial,
                                  detail::Site site) {
  ir::Memory cell = ir::make_memory(std::move(name), initial.type(), 0);
  call.declare_cell(cell, initial);
  return std::make_shared<Variable>(
      Variable{cell, call.state().innermost(), site, call.state().launch() != nullptr});
}

/// The open launch, if the variable was made outside it.
detail::OpenLaunch *launch_within(const Call &call, const Variable &variable) {
  return variable.in_launch ? nullptr : call.state().launch();
}

ir::Expr load(Call &call, const Variable &variable) {
  call.use(*variable.region, variable.site, "variable");
  detail::OpenLaunch *launch = launch_within(call, variable);
  if (!launch) return call.load(variable.cell);
  // The launch cannot change it, so it is read beforehand, and may serve as an extent.
  ir::Expr value = ir::make_variable(variable.cell.name(), variable.cell.type());
  launch->before.emplace_back(ir::Load{value, variable.cell}, call.location());
  return value;
}

Value read(const Variable &variable, detail::Site site) {
  Call call(site);
  return call.result(load(call, variable));
}

void store(const Call &call, Variable &variable, const detail::Term &value) {
  if (const detail::OpenLaunch *launch = launch_within(call, variable))
    call.fail("the variable ", quote(variable.cell.name()), ", made",
              detail::at_line(variable.site), " outside the launch at ", launch->location,
              ", can only be read by its threads; make it inside the launch, or use a buffer");
  call.check_cell_write(variable.cell, *variable.region, variable.site);
  call.emit(ir::Store{variable.cell, {}, convert(call, value, variable.cell.type().element)});
  variable.written = true;
  variable.heir.reset();
}

} // namespace

Var IRBuilder::var(std::string_view name, DType type, Operand initial) {
  Call call(*state_, initial.site());
  ir::Expr value = convert(call, call.read(initial), call.checked(type));
  return Var(declare(call, std::string(name), value, initial.site()));
}

Value::Value(const Var &var, detail::Site site) : Value(read(*var.variable_, site)) {}

Var::Var(const Var &other, detail::Site site) : VarName(other.variable_) {
  Variable &original = *other.variable_;
  if (!original.region->owner) return; // The copy of a stale variable is stale.
  Call call(site);
  ir::Expr value = load(call, original);
  variable_ = declare(call, original.cell.name(), value, site);
  original.heir = variable_;
}

Var::~Var() {
  std::shared_ptr<Variable> heir = variable_->heir.lock();
  if (!heir || heir->written || !heir->region->owner) return;
  heir->cell = variable_->cell;
  heir->region = variable_->region;
  heir->site = variable_->site;
  heir->in_launch = variable_->in_launch;
}

void Var::operator=(Operand value) {
  Call call(value.site());
  call.use(*variable_->region, variable_->site, "variable");
  store(call, *variable_, call.read(value));
}

void Var::operator=(detail::VarName other) {
  *this = Operand(read(*other.variable_, other.site_), other.site_);
}

void Var::update(ir::Op op, const Operand &operand) {
  Call call(operand.site());
  ir::Expr old = load(call, *variable_);
  store(call, *variable_, {operate(call, op, {{old}, call.read(operand)})});
}

DType Var::dtype() const { return variable_->cell.type().element; }

Value detail::operator!(VarName var) {
  return !Operand(read(*var.variable_, var.site_), var.site_);
}

} // namespace heddle
