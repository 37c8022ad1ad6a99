#include "Program.h"

#include "Files.h"
#include "Nowhere.h"
#include "Npy.h"

#include "IR/Text/Parse.h"
#include "Runtime/Artifact/Format.h"
#include "Support/Fail.h"

#include <fstream>

namespace heddle::run {
namespace {

/// No text starts with this byte, so even an artifact that is cut short is refused as one.
bool is_artifact(std::string_view bytes) { return bytes.starts_with('\x89'); }

/// An artifact may be longer than the limit on text. Only a regular file can be inspected before it
/// is read, so only a regular file gets the higher limit.
int64_t limit_for(const std::string &path) {
  std::string start(8, '\0');
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return is_artifact(start) ? detail::max_artifact_bytes : int64_t(ir::max_text_bytes);
}

Artifact open_artifact(const std::string &path, std::string_view bytes) {
  // Given the path, an error names the file. But a pipe cannot be read again.
  std::error_code ignored;
  if (path != "-" && std::filesystem::is_regular_file(path, ignored))
    return Artifact::open(std::filesystem::path(path), nowhere);
  return Artifact::open(std::as_bytes(std::span(bytes)), nowhere);
}

} // namespace

Kernel open_kernel(const Options &options, const Device &device) {
  const std::string &path = options.input;
  std::string bytes = tools::read_input(path, limit_for(path));
  if (bytes.starts_with(npy_magic))
    fail({}, quote(path), " holds an array, but the first file must be the kernel");
  if (!is_artifact(bytes))
    return compile(parse(bytes, path == "-" ? "<stdin>" : path), device, options.compile);
  if (options.has_compile_option)
    fail({}, quote(path), " is already compiled; give the compiler's options to heddle-opt");
  return Kernel::load(open_artifact(path, bytes), device, nowhere);
}

} // namespace heddle::run
