// The way in to this layer. It shows no LLVM.
#pragma once

#include "Runtime/NativeExecutable.h"
#include "heddle/IR/Function.h"

#include <functional>

namespace heddle::codegen {

struct Request {
  Function function; ///< The output of the target's pipeline.
  Target target;
};

struct Objects {
  std::string host; ///< An object file.
  detail::DeviceImage image;
  std::vector<detail::FailureSite> sites;
};

/// Sees each form that the code takes, with a suffix for a file of it, such as "device.ll".
using Observer = std::function<void(std::string_view suffix, std::string_view bytes)>;

Objects generate(const Request &, const Observer & = {});
/// Links into this process.
detail::NativeCode link(Objects);

/// These compile anew, to the same code. For a GPU they give the device's code, not the host's.
std::string llvm_ir(const Request &);
std::string assembly(const Request &);

} // namespace heddle::codegen
