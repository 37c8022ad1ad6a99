// Arrays in files. The extension gives the format, since a raw file has no header to tell it by.
#pragma once

#include "HostArray.h"

namespace heddle::run {

struct ArrayFile {
  std::string path;
  /// A raw file gives an array of the type that was asked for, whose shape is inferred later.
  HostArray array;
  bool is_raw = false;
};

bool is_array_path(std::string_view);

ArrayFile read_array(const std::string &path, DType raw_type);

/// Refuses a path that `write_array` is sure to fail on. Checking all paths before the run keeps
/// one bad path from leaving only some of the results written.
void check_writable(const std::string &path);
void write_array(const std::string &path, const HostArray &);

} // namespace heddle::run
