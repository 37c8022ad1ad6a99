// Whole files, where "-" is the standard stream. A failure is an Error that says why.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace heddle::tools {

std::string read_input(const std::string &path, int64_t max_bytes);
/// A file is replaced atomically, so a failure leaves it as it was.
void write_output(const std::string &path, std::string_view bytes);

} // namespace heddle::tools
