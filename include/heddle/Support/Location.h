#pragma once

#include "heddle/Support/Export.h"

#include <memory>
#include <string>
#include <string_view>

namespace heddle {

/// A place in the user's source: a C++ file, IR text, or whatever `at_location` named.
class HEDDLE_API Location {
public:
  Location() = default; ///< Unknown.
  Location(std::string_view file, int line, int column = 0);

  /// Another place in the same file. The two share the file's name.
  Location at(int line, int column = 0) const;

  bool known() const { return file_ != nullptr; }
  std::string_view file() const { return file_ ? std::string_view(*file_) : std::string_view(); }
  int line() const { return line_; }
  int column() const { return column_; } ///< 0 if only the line is known.

private:
  std::shared_ptr<const std::string> file_;
  int line_ = 0;
  int column_ = 0;
};

/// "file:line", or "file:line:column". A control character in the name is shown as `\xNN`.
HEDDLE_API std::string to_string(const Location &);

} // namespace heddle
