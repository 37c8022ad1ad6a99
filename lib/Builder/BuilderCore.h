// Begin and end calls for every construct that has a body. IRBuilder's callbacks are shells over
// them, and a front end in another language can call them directly.
#pragma once

#include "heddle/Builder/IRBuilder.h"

namespace heddle::detail {

class OpenConstruct;

/// Names a construct that has begun. It is a plain value: destroying it ends nothing.
class Construct {
public:
  const Location &location() const { return location_; }

private:
  friend class BuilderCore;
  explicit Construct(const std::shared_ptr<OpenConstruct> &);

  /// Compares the pointers without locking, which would take an atomic operation.
  bool is(const std::shared_ptr<OpenConstruct> &open) const {
    return !open_.owner_before(open) && !open.owner_before(open_);
  }

  std::weak_ptr<OpenConstruct> open_;
  std::string_view name_;
  Location location_;
};

/// A view of an IRBuilder, which holds all the state. Statements without a body are added through
/// the IRBuilder and its handles, and go into the innermost open construct.
///
///     Construct sum = core.begin_reduce(Reduce::Sum, 0, n, Loop::Serial);
///     core.yield(sum, A[core.argument(sum)]);
///     Value total = core.end(sum)[0];
///
/// A construct has one part, or two with `next` between them. A launch needs no calls of its own:
/// `IRBuilder::thread_axis` opens it, and it ends with the part that it is in.
class BuilderCore {
public:
  explicit BuilderCore(IRBuilder &builder) : state_(*builder.state_) {}
  explicit BuilderCore(BuilderState &state) : state_(state) {}

  /// Gives all later calls this location in place of their Site, unless it is unknown. An open
  /// `begin_location` takes precedence.
  void set_location(Location);

  // ---- Beginning. A call that throws leaves nothing open.

  /// As `IRBuilder::at_location`. It is not a scope.
  Construct begin_location(const Location &, Site = {});
  Construct begin_scope(Site = {});
  Construct begin_if(const Operand &condition);
  /// Must directly follow the end of an if.
  Construct begin_else(Site = {});
  /// Two parts, which each yield the value of their arm.
  Construct begin_if_then_else(const Operand &condition);
  /// Its argument is the index.
  Construct begin_for(const Operand &begin, const Operand &end, const Operand &step, Loop);
  /// Two parts: the first yields the condition, and the second is the body.
  Construct begin_while(Site = {});
  /// Its arguments are an index for each extent.
  Construct begin_for_each(const Extents &, Site = {});
  /// Its argument is the index, and it yields whether to keep that.
  Construct begin_compact(const Operand &begin, const Operand &end, Loop, const Buffer &out);
  /// Its argument is the index, and it yields the term.
  Construct begin_reduce(Reduce, const Operand &begin, const Operand &end, Loop);

  // The first part of these is a combiner. For an identity of n values, its arguments are the n
  // left operands and then the n right ones, and it yields n values.

  /// The argument of the second part is the index, and that part yields the terms.
  Construct begin_reduce(const Values &identity, const Operand &begin, const Operand &end, Loop);
  Construct begin_warp_reduce(const Values &identity, const Values &operands, Site = {});
  Construct begin_tile_reduce(const Values &identity, const Tile &source, const Tile &target,
                              const ReduceOptions &, Site = {});

  // ---- Continuing. These take the innermost open construct. A call that is out of turn throws
  // and changes nothing.

  Value argument(const Construct &, size_t position = 0) const;
  /// Gives the result of the current part. It takes effect when the part ends.
  void yield(const Construct &, const Operand &);
  void yield_all(const Construct &, const Values &);
  /// Ends the first part and begins the second. If it refuses the part, it abandons the construct.
  void next(const Construct &);
  /// Adds the construct and gives its results. If it refuses the body, it abandons the construct.
  Values end(const Construct &);
  /// Drops the construct, and any that are open inside it. Does nothing if it is not open.
  void abandon(const Construct &) noexcept;

  /// The builder's state, for a `BuilderState::Running` around code that makes constants.
  BuilderState &state() const { return state_; }

private:
  friend class heddle::Else;
  /// Throws unless `branch` is the last statement of the innermost region.
  Construct begin_else_of(const ir::Stmt &branch, Site);

  template <class Kind, class... Args> Construct open(Args &&...args) {
    return push(std::make_shared<Kind>(std::forward<Args>(args)...));
  }
  Construct push(std::shared_ptr<OpenConstruct>);
  OpenConstruct &innermost(const Construct &, std::string_view action) const;
  OpenConstruct &ready_to_yield(const Construct &, size_t count) const;
  OpenConstruct &ready_to_end(const Construct &, std::string_view action, bool is_last) const;
  template <class... Parts>
  [[noreturn]] void refuse(const Construct &, std::string_view action, const Parts &...why) const;

  BuilderState &state_;
};

/// Refuses an else that does not directly follow `branch`, which is null if there is no if.
[[noreturn]] void refuse_else(const Call &, const ir::Stmt *branch);

} // namespace heddle::detail
