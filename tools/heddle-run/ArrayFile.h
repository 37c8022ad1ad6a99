// Arrays in files. The name tells the format, as bare elements have nothing else to tell it by.
#pragma once

#include "Array.h"

namespace heddle::run {

struct ArrayFile {
  std::string path;
  /// If it is raw, this has the type that was asked for, and as yet no shape.
  Array array;
  bool is_raw = false;
};

bool is_array_path(std::string_view);

ArrayFile read_array(const std::string &path, DType raw_type);

/// Refuses what `write_array` is sure to, so that one bad path does not leave half the results.
void check_writable(const std::string &path);
void write_array(const std::string &path, const Array &);

} // namespace heddle::run
