#pragma once

#include "heddle/Support/Export.h"

#include <string_view>

namespace heddle::detail {

/// An anonymous file in memory (a memfd). It serves a linker or a loader that only takes paths,
/// which can open it as /proc/self/fd/NUMBER.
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
