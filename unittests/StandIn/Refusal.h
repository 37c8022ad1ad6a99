// How the stand-in says no.
#pragma once

#include "Support/Text.h"

namespace stand_in {

using heddle::concat;

enum class Status {
#define STATUS(id, number, cuda, hip, text) id = (number),
#include "StandIn/Status.def"
};

/// Thrown up to the entry point, which returns the status. Only a mistake has a reason.
struct Refusal {
  Status status;
  std::string reason;
};

template <class... Parts> [[noreturn]] void refuse(Status status, const Parts &...parts) {
  throw Refusal{status, concat(parts...)};
}

template <class... Parts> void require(bool holds, Status status, const Parts &...parts) {
  if (!holds) refuse(status, parts...);
}

} // namespace stand_in
