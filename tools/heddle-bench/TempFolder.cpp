#include "TempFolder.h"

#include "Support/Fail.h"
#include "Support/Files.h"

#include <cstdlib>

namespace heddle::bench {

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "heddle-bench-XXXXXX";
  if (!mkdtemp(name.data())) fail({}, "cannot make the folder ", quote(name));
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempFolder::new_file(const std::string &extension, std::string_view text) {
  std::filesystem::path file = path_ / concat(files_++, extension);
  detail::write_private_file(file, text);
  return file;
}

} // namespace heddle::bench
