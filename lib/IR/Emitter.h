// Appending statements to a block.
#pragma once

#include "IR/Nodes.h"

#include <functional>
#include <utility>

namespace heddle::ir {

/// Holds the block under construction, and the location that new statements get.
class Emitter {
public:
  using Body = std::function<void()>;

  virtual ~Emitter() = default;

  void emit(const Stmt &);
  void emit(const Block &);
  template <class Node> void emit(Node node) { emit(Stmt(std::move(node), location_)); }
  Expr emit_let(const std::string &name, const Expr &value);
  Expr emit_load(const Memory &, Exprs indices = {});
  /// Allocates a cell and stores `initial` to it.
  Memory emit_cell(const std::string &name, const Expr &initial);
  Memory emit_global(const std::string &name, Type, Exprs extents);

  /// Collects what `emit_body` emits in a new block.
  virtual Block build(const Body &emit_body);

  const Location &location() const { return location_; }

protected:
  Emitter() = default;
  Emitter(Block &output, Location at) : output_(&output), location_(std::move(at)) {}

  /// Called for each statement before it is appended.
  virtual void on_emit(const Stmt &) {}
  /// Runs `emit_body` with another location for new statements.
  template <class Action> void emit_at(const Location &at, const Action &emit_body) {
    Override<Location> place(location_, at);
    emit_body();
  }
  const Block &emitted() const { return *output_; }

private:
  /// Sets a variable until the end of the C++ scope.
  template <class T> class Override {
  public:
    Override(T &place, T value) : place_(place), old_(std::exchange(place, std::move(value))) {}
    Override(const Override &) = delete;
    ~Override() { place_ = std::move(old_); }

  private:
    T &place_;
    T old_;
  };

  Block *output_ = nullptr;
  Location location_;
};

} // namespace heddle::ir
