// The order of the core's calls. Each begin call is defined beside its construct.
#include "Builder/BuilderCore.h"

#include "Builder/OpenConstruct.h"

#include <algorithm>

namespace heddle::detail {
namespace {

/// A launch would take in the rest of the region, and so the use of what the part has yielded.
void refuse_open_launch(const OpenConstruct &open) {
  if (open.parts[0].yield == Part::Yield::Nothing) return;
  if (const auto &launch = open.call.state().innermost()->launch)
    fail(launch->location, "a launch lasts to the end of its scope, so it cannot open in ",
         open.parts[0].name, " at ", open.call.location(),
         ", which must give one value; put it in a b.scope");
}

} // namespace

Construct::Construct(const std::shared_ptr<OpenConstruct> &open)
    : open_(open), name_(open->name), location_(open->call.location()) {}

void BuilderCore::set_location(Location at) { state_.current_location = std::move(at); }

Construct BuilderCore::push(std::shared_ptr<OpenConstruct> open) {
  return Construct(state_.constructs.emplace_back(std::move(open)));
}

template <class... Parts>
void BuilderCore::refuse(const Construct &construct, std::string_view action,
                         const Parts &...why) const {
  fail(state_.locate({}), "cannot ", action, " the ", construct.name_, " at ", construct.location_,
       ": ", why...);
}

OpenConstruct &BuilderCore::innermost(const Construct &construct, std::string_view action) const {
  const auto &constructs = state_.constructs;
  if (!constructs.empty() && construct.is(constructs.back())) return *constructs.back();
  std::shared_ptr<OpenConstruct> open = construct.open_.lock();
  if (!open) refuse(construct, action, "it has already ended or been abandoned");
  if (&open->call.state() != &state_) refuse(construct, action, "it belongs to another builder");
  refuse(construct, action, "the ", constructs.back()->name, " at ",
         constructs.back()->call.location(), " is still open inside it");
}

Value BuilderCore::argument(const Construct &construct, size_t position) const {
  constexpr std::string_view action = "take an argument of";
  const OpenConstruct &open = innermost(construct, action);
  if (position >= open.arguments.size())
    refuse(construct, action, open.parts[0].name, " has ", open.arguments.size(),
           ", and none at position ", position);
  return open.call.result(open.arguments[position]);
}

OpenConstruct &BuilderCore::ready_to_yield(const Construct &construct, size_t count) const {
  constexpr std::string_view action = "yield to";
  OpenConstruct &open = innermost(construct, action);
  const Part &part = open.parts[0];
  if (part.yield == Part::Yield::Nothing) refuse(construct, action, part.name, " gives no value");
  if (part.yield == Part::Yield::One && count != 1)
    refuse(construct, action, part.name, " gives one value, not ", count);
  if (open.has_yielded) refuse(construct, action, part.name, " has already yielded");
  return open;
}

void BuilderCore::yield(const Construct &construct, const Operand &value) {
  OpenConstruct &open = ready_to_yield(construct, 1);
  open.yielded = {open.call.read(value)};
  open.has_yielded = true;
}

void BuilderCore::yield_all(const Construct &construct, const Values &values) {
  OpenConstruct &open = ready_to_yield(construct, values.size());
  open.yielded.clear();
  for (const Value &value : values) open.yielded.push_back({open.call.read(value)});
  open.has_yielded = true;
}

OpenConstruct &BuilderCore::ready_to_end(const Construct &construct, std::string_view action,
                                         bool is_last) const {
  OpenConstruct &open = innermost(construct, action);
  if (is_last && open.parts.size() > 1)
    refuse(construct, action, open.parts[1].name, " has not begun");
  if (!is_last && open.parts.size() == 1)
    refuse(construct, action, open.parts[0].name, " is its last part");
  if (open.parts[0].yield != Part::Yield::Nothing && !open.has_yielded)
    refuse(construct, action, open.parts[0].name, " has not yielded");
  return open;
}

void BuilderCore::next(const Construct &construct) {
  OpenConstruct &open = ready_to_end(construct, "begin the next part of", false);
  try {
    refuse_open_launch(open);
    open.next();
  } catch (...) {
    abandon(construct);
    throw;
  }
  open.parts = open.parts.subspan(1);
  open.has_yielded = false;
}

Values BuilderCore::end(const Construct &construct) {
  OpenConstruct &open = ready_to_end(construct, "end", true);
  // Off the stack, it is destroyed on return, even if its body is refused.
  std::shared_ptr<OpenConstruct> ending = std::move(state_.constructs.back());
  state_.constructs.pop_back();
  refuse_open_launch(open);
  return open.call.results(open.end());
}

void BuilderCore::abandon(const Construct &construct) noexcept {
  if (construct.open_.expired()) return;
  auto &constructs = state_.constructs;
  auto kept = std::ranges::find(constructs, construct.open_.lock()) - constructs.begin();
  while (std::ssize(constructs) > kept) constructs.pop_back();
}

} // namespace heddle::detail
