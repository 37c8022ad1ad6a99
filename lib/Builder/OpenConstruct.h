#pragma once

#include "Builder/Call.h"

#include <span>

namespace heddle::detail {

/// A stretch of a construct that the user fills.
struct Part {
  enum class Yield { Nothing, One, Several };

  std::string_view name; ///< For messages.
  Yield yield;
};

inline constexpr Part plain_body[] = {{"the body", Part::Yield::Nothing}};

/// What a construct remembers between its begin and its end. A subclass opens its regions in its
/// constructor. BuilderCore checks the order of the calls, so a subclass need not.
class OpenConstruct {
public:
  /// Discards the regions that it still has open.
  virtual ~OpenConstruct() = default;

  /// Ends the first of two parts, and begins the second.
  virtual void next() {}
  /// Ends the last part, emits the construct, and gives its results.
  virtual ir::Exprs end() = 0;

  const std::string_view name;
  /// Pinned to the location of the begin call.
  Call call;
  /// The current part, and the next if there is one.
  std::span<const Part> parts;
  ir::Exprs arguments;
  bool has_yielded = false;
  std::vector<Term> yielded;

protected:
  OpenConstruct(const Call &begun_by, std::string_view name,
                std::span<const Part> parts = plain_body)
      : name(name), call(begun_by), parts(parts), checkpoint_(call.state()) {
    call.pin_location();
  }

  ir::Exprs yielded_exprs() const {
    ir::Exprs exprs;
    for (const Term &term : yielded) exprs.push_back(term.expr);
    return exprs;
  }

private:
  BuilderState::Checkpoint checkpoint_;
};

} // namespace heddle::detail
