#pragma once

#include "heddle/Support/Export.h"

#include <string_view>

namespace heddle::detail {

/// Bytes in a file with no name, for a linker or a loader, which opens /proc/self/fd/NUMBER.
class HEDDLE_API MemoryFile {
public:
  explicit MemoryFile(std::string_view bytes);
  MemoryFile(const MemoryFile &) = delete;
  ~MemoryFile();

  int number() const { return number_; }

private:
  int number_;
};

} // namespace heddle::detail
