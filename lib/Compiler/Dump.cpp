#include "Compiler/Dump.h"

#include "IR/Interface.h"
#include "Support/Fail.h"
#include "Support/Files.h"

#include <algorithm>
#include <atomic>
#include <unistd.h>

namespace heddle::detail {
namespace {

/// Differs between compiles and processes. A function's name may be any text.
std::string stem_for(std::string name) {
  static std::atomic<int64_t> compiles = 0;
  auto is_plain = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  name.resize(std::clamp<size_t>(name.size(), 1, 64));
  std::ranges::replace_if(name, std::not_fn(is_plain), '_');
  return concat(name, '-', getpid(), '-', compiles++);
}

void write_file(const std::string &path, std::string_view bytes) {
  try {
    write_private_file(path, bytes);
  } catch (const Error &error) {
    throw Error(concat(error.what(), "; HEDDLE_DUMP asks for this file"));
  }
}

} // namespace

Dump::Dump(const Function &function) {
  const char *folder = std::getenv("HEDDLE_DUMP");
  if (!folder || !*folder) return;
  if (std::error_code error = make_private_folder(folder))
    fail({}, "HEDDLE_DUMP: cannot make the folder ", quote(folder), ": ", error.message());

  std::string stem = concat(folder, '/', stem_for(function.interface()->name), '.');
  const char *only = std::getenv("HEDDLE_DUMP_FORMS");
  std::string forms = only && *only ? concat(',', only, ',') : "";
  on_code = [stem, forms](std::string_view suffix, const std::function<std::string()> &make) {
    std::string_view form = suffix.substr(suffix.rfind('.') + 1);
    if (forms.empty() || forms.find(concat(',', form, ',')) != std::string::npos)
      write_file(concat(stem, suffix), make());
  };
  on_code("00-input.ir", [&] { return to_string(function); });
  after_pass = [write = on_code, step = 0](const ir::Pass &pass, const Function &output,
                                           double) mutable {
    ++step;
    write(concat(step / 10, step % 10, '-', pass.name, ".ir"), [&] { return to_string(output); });
  };
}

} // namespace heddle::detail
