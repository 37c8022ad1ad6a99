#pragma once

#include "Builder/BuilderState.h"
#include "Support/Fail.h"
#include "heddle/Builder/Buffer.h"

namespace heddle::detail {

/// An operand that has passed its checks.
struct Term {
  ir::Expr expr;
  bool is_number = false; ///< A C++ number, which has yet to take a type.

  DType dtype() const { return expr.dtype(); }
};

/// One call from the user. It checks that the handles passed are alive and agree on a builder, and
/// adds statements to that builder at the user's line.
class Call {
public:
  /// An operator or a function, which learns its builder from its operands, if it has one.
  explicit Call(Site site) : site_(site) {}
  Call(BuilderState &, Site);

  Location location() const;
  /// Keeps the present location from now on, whatever the builder is told later.
  void pin_location() { pinned_ = location(); }
  template <class... Parts> [[noreturn]] void fail(const Parts &...parts) const {
    heddle::fail(location(), parts...);
  }

  /// Checks and notes a use of `what`, a "value" or a "buffer".
  void use(const Handle &, std::string_view what);
  /// Checks a use of what was bound at `bound`, in `region`.
  void use(const Region &region, Site bound, std::string_view what);
  ir::Expr read(const Value &);
  ir::Exprs read(const Values &);
  Term read(const Operand &operand) { return {read(operand.value_), operand.is_number_}; }
  static std::span<const Operand> operands(const Extents &extents) { return extents.operands_; }
  /// Refuses a number that was cast to a DType and names none.
  DType checked(DType) const;

  /// The handle that the user gets.
  Value result(ir::Expr) const;
  Values results(const ir::Exprs &) const;

  bool has_builder() const { return state_ != nullptr; }

  // The rest need a builder.

  BuilderState &state() const { return *state_; }
  template <class Node> void emit(Node &&node) const {
    state_->emit(std::forward<Node>(node), location());
  }
  /// Statements go into a new region until `close_region`, which gives them.
  void open_region(std::optional<Loop> loop = {}, ir::Exprs counters = {}) const {
    state_->open_region(location(), loop, std::move(counters));
  }
  ir::Block close_region() const { return state_->close_region(); }
  /// Closes the region as the body of `node`, and emits that.
  template <class Node> void close_as_body(Node node) const {
    node.body = close_region();
    emit(std::move(node));
  }
  ir::Expr let(const ir::Expr &) const;
  ir::Expr load(const ir::Memory &, ir::Exprs indices = {}) const;
  /// Allocates a cell, and stores `initial` to it if there is one.
  void declare_cell(const ir::Memory &, const ir::Expr &initial = {}) const;
  /// Refuses a write to a cell from a Parallel or Vectorize loop inside the region that made it.
  void check_cell_write(const ir::Memory &, const Region &, Site made) const;

private:
  void check_open(const Region &, Site bound, std::string_view what) const;

  BuilderState *state_ = nullptr;
  Site site_;
  Location pinned_;
};

} // namespace heddle::detail
