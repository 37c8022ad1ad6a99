// Whole files, where "-" is the standard stream. A failure is an Error that says why.
#pragma once

#include <string>
#include <string_view>

namespace heddle::opt {

std::string read_file(const std::string &path);
void write_file(const std::string &path, std::string_view text);

} // namespace heddle::opt
