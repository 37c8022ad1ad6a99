#pragma once

#include "heddle/Support/Location.h"

#include <stdexcept>

namespace heddle {

/// Every failure in Heddle. The message reads "file:line: error: ...", or "error: ..." where no
/// line is to blame.
class HEDDLE_API Error : public std::runtime_error {
public:
  using runtime_error::runtime_error;
  Error(const Location &, std::string_view message);
};

/// The Error of a call, a launch or a compile that was asked to stop.
class HEDDLE_API Cancelled : public Error {
public:
  using Error::Error;
};

} // namespace heddle
