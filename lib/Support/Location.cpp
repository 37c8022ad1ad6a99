#include "heddle/Support/Location.h"

#include "Support/Text.h"

namespace heddle {

Location::Location(std::string_view file, int line, int column)
    : file_(std::make_shared<const std::string>(file)), line_(line), column_(column) {}

Location Location::at(int line, int column) const {
  Location other = *this;
  other.line_ = line;
  other.column_ = column;
  return other;
}

std::string to_string(const Location &at) {
  if (!at.known()) return "<unknown>";
  std::string text = concat(detail::on_one_line(at.file()), ':', at.line());
  return at.column() ? concat(text, ':', at.column()) : text;
}

} // namespace heddle
