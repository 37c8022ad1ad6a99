#include "heddle/Builder/Handle.h"

#include "Builder/Call.h"

#include <ranges>

namespace heddle::detail {

constexpr auto relaxed = std::memory_order_relaxed;

Handle::Handle(BuilderState *owner, Site site) noexcept : site_(site) { bind(owner); }

Handle::Handle(const Handle &other, Site site) noexcept {
  other.note_read(site);
  follow(other);
  if (!is_stale() && is_users(site)) site_ = site;
}

Handle::Handle(Handle &&other, Site site) noexcept
    : region_(other.region_), // NOLINT(performance-move-constructor-init): `other` stays usable
      owned_(other.owned_), site_(other.site_), bound_at_(other.bound_at_),
      read_at_(other.read_at_.load(relaxed)), read_site_(other.read_site_.load(relaxed)) {
  other.note_read(site);
  other.moved_ = true;
}

// `values = step(values)` assigns to no handle: the vector destroys the old ones and keeps the new.
// This notes the destruction, and `BuilderState::close_region` looks for the replacement.
Handle::~Handle() {
  BuilderState *state = BuilderState::running();
  if (moved_ || !state || (owned_ && owner() != state)) return;
  if (const Region *loop = loop_that_read(state))
    for (const auto &region : state->open_regions() | std::views::drop(loop->depth))
      region->dropped = {loop, read_site_.load(relaxed)};
}

bool Handle::is_stale() const { return region_ && !region_->owner; }

BuilderState *Handle::owner() const { return owned_ ? region_->owner : nullptr; }

void Handle::bind(BuilderState *owner) {
  BuilderState *state = owner ? owner : BuilderState::running();
  // A constant that is bound outside every scope outlives the builder.
  bool confined = owner || (state && state->innermost()->depth > 0);
  region_ = confined ? state->innermost() : nullptr;
  owned_ = owner != nullptr;
  moved_ = false;
  bound_at_ = now();
  read_at_.store(0, relaxed);
}

void Handle::follow(const Handle &other) {
  bind(other.owner());
  site_ = other.site_;
  if (other.is_stale()) {
    region_ = other.region_;
    owned_ = other.owned_;
  }
}

void Handle::note_read(Site site) const {
  read_at_.store(now(), relaxed);
  read_site_.store(site, relaxed);
}

/// The outermost open loop that has read this handle, if that was bound outside it.
const Region *Handle::loop_that_read(const BuilderState *state) const {
  uint64_t read_at = read_at_.load(relaxed);
  if (!state || is_stale() || read_at <= bound_at_) return nullptr;
  for (const Region *loop : state->open_loops())
    if (loop->opened_at > bound_at_ && loop->opened_at <= read_at) return loop;
  return nullptr;
}

void Handle::rebind(const Handle &to) {
  BuilderState *state = owned_ ? owner() : BuilderState::running();
  if (const Region *loop = loop_that_read(state)) {
    // A handle that was moved here, as by std::swap, does not know this line.
    Location at = to.bound_at_ >= loop->opened_at ? state->locate(to.site_) : loop->location;
    refuse_carry(at, "this assignment rebinds", {loop, read_site_.load(relaxed)});
  }
  follow(to);
}

} // namespace heddle::detail
