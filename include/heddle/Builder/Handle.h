// What a Value and a Buffer remember in order to catch their own misuse. Nothing here is public.
#pragma once

#include "heddle/Support/Export.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <source_location>

namespace heddle::detail {

/// The user's line. Calls capture it in a default argument, operators in that of a constructor.
using Site = std::source_location;

class Call;
class BuilderCore;
class BuilderState;
struct Region;

/// A body runs once in C++ however often the kernel runs it, so a C++ assignment in it is neither
/// conditional nor repeated. A handle notes where it was bound and last read, and so can refuse the
/// uses that would expect otherwise.
class HEDDLE_API Handle {
protected:
  /// Bound in the innermost scope of `owner`, which is null for a constant or an empty handle.
  Handle(BuilderState *owner, Site) noexcept;
  /// A new handle. The copy of a stale one is stale.
  Handle(const Handle &, Site) noexcept;
  /// The same handle at another address, as when a vector grows.
  Handle(Handle &&, Site) noexcept;
  Handle &operator=(const Handle &) = delete;
  ~Handle();

  void rebind(const Handle &to);
  Site site() const { return site_; }

private:
  friend class Call;
  bool is_stale() const;
  BuilderState *owner() const;
  void bind(BuilderState *owner);
  void follow(const Handle &);
  void note_read(Site) const;
  const Region *loop_that_read(const BuilderState *) const;

  std::shared_ptr<const Region> region_;
  bool owned_ = false;
  bool moved_ = false;
  Site site_;
  uint64_t bound_at_ = 0;
  // Atomic because threads may share a constant.
  mutable std::atomic<uint64_t> read_at_ = 0;
  mutable std::atomic<Site> read_site_;
};

template <class> inline constexpr bool never = false;

/// Turns `if (x)`, `while (x)`, `x && y`, `x || y` and `x ? y : z` into a compiler error.
struct NotACondition {
  template <class T = void> explicit operator bool() const {
    static_assert(never<T>, "C++ cannot branch on what only the kernel knows. Write b.if_scope for "
                            "'if', b.while_loop for 'while', all(x, y) for '&&', any(x, y) for "
                            "'||', and select or b.if_then_else for '?:'");
    return false;
  }
};

} // namespace heddle::detail
