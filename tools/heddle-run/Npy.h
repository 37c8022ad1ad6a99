// NumPy's .npy format, in versions 1 to 3.
#pragma once

#include "Array.h"

namespace heddle::run {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Reads either byte order and either order of elements. An Error calls the bytes `path`.
Array decode_npy(std::string bytes, const std::string &path);
std::string encode_npy(const Array &);

} // namespace heddle::run
