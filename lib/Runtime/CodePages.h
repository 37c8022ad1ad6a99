#pragma once

#include "heddle/Support/Export.h"

#include <cstddef>

namespace heddle::detail {

/// Whole pages for one kernel's code and constants. They are writable until `seal`, and executable
/// after it, but never both. So generated code can have no variables of its own.
///
/// Linux lets a process have 65,530 mappings by default. The pages are therefore cut from large
/// private mappings in which all other pages, used or free, have the protection of sealed ones.
/// Linux merges such neighbours, so a sealed kernel costs no mapping.
class HEDDLE_API CodePages {
public:
  /// The contents are undefined.
  explicit CodePages(size_t bytes);
  CodePages(const CodePages &) = delete;
  ~CodePages();

  char *data() const { return data_; }
  void seal();

private:
  void release();

  size_t count_;
  char *data_;
  bool is_sealed_ = false;
};

} // namespace heddle::detail
