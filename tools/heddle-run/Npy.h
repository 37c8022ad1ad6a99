// NumPy's .npy format, in versions 1 to 3.
#pragma once

#include "HostArray.h"

namespace heddle::run {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Reads either byte order and either order of elements. An Error calls the bytes `path`.
HostArray decode_npy(std::string bytes, const std::string &path);
std::string encode_npy(const HostArray &);

} // namespace heddle::run
