// The calls of IRBuilder that take callbacks. Each runs them between the core's begin and end.
#include "Builder/BuilderCore.h"
#include "Builder/Call.h"

namespace heddle {
namespace {

using detail::BuilderCore;
using detail::Call;

/// Fills an open construct from callbacks, and abandons it if one of them throws. No handle that
/// it makes outlives the callback, since `close_region` takes a surviving handle for the user's.
class Filler {
public:
  Filler(BuilderCore core, detail::Construct construct)
      : core_(core), construct_(std::move(construct)), running_(core.state()) {}
  Filler(const Filler &) = delete;
  ~Filler() { core_.abandon(construct_); }

  /// Passes the current part's arguments to the callback, and yields what that returns.
  template <class Result, class... Args> Filler &run(const std::function<Result(Args...)> &body) {
    if (!body) fail(construct_.location(), "the body is an empty std::function");
    [&]<size_t... position>(std::index_sequence<position...>) {
      if constexpr (std::is_void_v<Result>)
        body(core_.argument(construct_, position)...);
      else if constexpr (std::is_same_v<Result, Values>)
        core_.yield_all(construct_, body(core_.argument(construct_, position)...));
      else
        core_.yield(construct_, body(core_.argument(construct_, position)...));
    }(std::index_sequence_for<Args...>());
    return *this;
  }

  Filler &run_combiner(const Reducer &reducer) {
    if (!reducer.combine)
      fail(construct_.location(), "this Reducer's combine is an empty std::function");
    Values left, right;
    for (size_t i = 0, count = reducer.identity.size(); i < count; ++i) {
      left.push_back(core_.argument(construct_, i));
      right.push_back(core_.argument(construct_, count + i));
    }
    core_.yield_all(construct_, reducer.combine(left, right));
    return *this;
  }

  Filler &next() {
    core_.next(construct_);
    return *this;
  }

  Values end() { return core_.end(construct_); }
  Value end_with_value() { return std::move(end()[0]); }

private:
  BuilderCore core_;
  detail::Construct construct_;
  detail::BuilderState::Running running_;
};

template <class... Indices>
void for_each_of_rank(BuilderCore core, const Extents &extents,
                      const std::function<void(Indices...)> &body, detail::Site site) {
  if (size_t rank = Call::operands(extents).size(); rank != sizeof...(Indices))
    Call(core.state(), site)
        .fail("the body of a for_each takes an index for each extent; this one takes ",
              sizeof...(Indices), " for ", rank);
  Filler(core, core.begin_for_each(extents, site)).run(body).end();
}

} // namespace

void IRBuilder::at_location(std::string_view file, int line, const Body &body, Site site) {
  BuilderCore core(*this);
  Filler(core, core.begin_location(Location(file, line), site)).run(body).end();
}

void IRBuilder::scope(const Body &body, Site site) {
  BuilderCore core(*this);
  Filler(core, core.begin_scope(site)).run(body).end();
}

Else IRBuilder::if_scope(Operand condition, const Body &body) {
  BuilderCore core(*this);
  Filler(core, core.begin_if(condition)).run(body).end();
  Else rest;
  rest.region_ = state_->innermost();
  rest.branch_ = rest.region_->block.back();
  return rest;
}

void Else::else_scope(const Body &body, detail::Site site) && {
  if (!branch_) detail::refuse_else(Call(site), nullptr);
  if (!region_->owner) detail::refuse_else(Call(site), &*branch_);
  BuilderCore core(*region_->owner);
  Filler(core, core.begin_else_of(*branch_, site)).run(body).end();
}

Value IRBuilder::if_then_else(Operand condition, const Lazy &if_true, const Lazy &if_false) {
  BuilderCore core(*this);
  Filler branch(core, core.begin_if_then_else(condition));
  return branch.run(if_true).next().run(if_false).end_with_value();
}

void IRBuilder::for_range(Operand begin, Operand end, const LoopBody &body) {
  for_range(std::move(begin), std::move(end), 1, Loop::Serial, body);
}

void IRBuilder::for_range(Operand begin, Operand end, Loop kind, const LoopBody &body) {
  for_range(std::move(begin), std::move(end), 1, kind, body);
}

void IRBuilder::for_range(Operand begin, Operand end, Operand step, const LoopBody &body) {
  for_range(std::move(begin), std::move(end), std::move(step), Loop::Serial, body);
}

void IRBuilder::for_range(Operand begin, Operand end, Operand step, Loop kind,
                          const LoopBody &body) {
  BuilderCore core(*this);
  Filler(core, core.begin_for(begin, end, step, kind)).run(body).end();
}

void IRBuilder::while_loop(const Lazy &condition, const Body &body, Site site) {
  BuilderCore core(*this);
  Filler(core, core.begin_while(site)).run(condition).next().run(body).end();
}

void IRBuilder::for_each(Extents extents, const std::function<void(Value)> &body, Site site) {
  for_each_of_rank(BuilderCore(*this), extents, body, site);
}

void IRBuilder::for_each(Extents extents, const std::function<void(Value, Value)> &body,
                         Site site) {
  for_each_of_rank(BuilderCore(*this), extents, body, site);
}

void IRBuilder::for_each(Extents extents, const std::function<void(Value, Value, Value)> &body,
                         Site site) {
  for_each_of_rank(BuilderCore(*this), extents, body, site);
}

Value IRBuilder::compact(Operand begin, Operand end, Loop kind, const Buffer &out,
                         const LoopTerm &keep) {
  BuilderCore core(*this);
  return Filler(core, core.begin_compact(begin, end, kind, out)).run(keep).end_with_value();
}

Value IRBuilder::reduce(Reduce how, Operand begin, Operand end, Loop kind, const LoopTerm &term) {
  BuilderCore core(*this);
  return Filler(core, core.begin_reduce(how, begin, end, kind)).run(term).end_with_value();
}

Values IRBuilder::reduce(const Reducer &reducer, Operand begin, Operand end, Loop kind,
                         const std::function<Values(Value)> &terms) {
  BuilderCore core(*this);
  Filler loop(core, core.begin_reduce(reducer.identity, begin, end, kind));
  return loop.run_combiner(reducer).next().run(terms).end();
}

void IRBuilder::reduce(const Reducer &reducer, const Tile &from, const Tile &to,
                       const ReduceOptions &options, Site site) {
  BuilderCore core(*this);
  Filler reduction(core, core.begin_tile_reduce(reducer.identity, from, to, options, site));
  reduction.run_combiner(reducer).end();
}

Values IRBuilder::warp_reduce(const Reducer &reducer, const Values &values, Site site) {
  BuilderCore core(*this);
  Filler reduction(core, core.begin_warp_reduce(reducer.identity, values, site));
  return reduction.run_combiner(reducer).end();
}

} // namespace heddle
