#pragma once

#include <string>
#include <vector>

namespace heddle::codegen {

/// Links one object file into a shared object, in this process. `arguments` are lld's options, and
/// libraries; the result depends on those whose symbols it uses. Links take turns, but run beside
/// any other use of LLVM.
std::string link_shared_object(std::string_view object,
                               const std::vector<std::string> &arguments = {});

} // namespace heddle::codegen
