#include "heddle/Builder/Handle.h"

#include "Builder/Call.h"

namespace heddle::detail {

constexpr auto relaxed = std::memory_order_relaxed;

Handle::Handle(Draft *owner, Site site) noexcept : site_(site) { bind(owner); }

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
}

bool Handle::is_stale() const { return region_ && !region_->draft; }

Draft *Handle::owner() const { return owned_ ? region_->draft : nullptr; }

void Handle::bind(Draft *owner) {
  Draft *draft = owner ? owner : Draft::running();
  // A constant that is bound outside every scope outlives the builder.
  bool confined = owner || (draft && draft->innermost()->depth > 0);
  region_ = confined ? draft->innermost() : nullptr;
  owned_ = owner != nullptr;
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

void Handle::rebind(const Handle &to) {
  Draft *draft = owned_ ? owner() : Draft::running();
  uint64_t read_at = read_at_.load(relaxed);
  if (draft && !is_stale() && read_at > bound_at_) {
    for (const auto &region : draft->open_regions()) {
      if (!region->loop || region->opened_at <= bound_at_ || region->opened_at > read_at) continue;
      // A handle that was moved here, as by std::swap, does not know this line.
      Location at = to.bound_at_ >= region->opened_at ? draft->locate(to.site_) : region->location;
      fail(at, "this assignment rebinds a handle from outside the loop at ", region->location,
           ", which has read it", at_line(read_site_.load(relaxed)),
           "; the next iteration would not see the change. Carry a value between iterations in a "
           "b.var");
    }
  }
  follow(to);
}

} // namespace heddle::detail
