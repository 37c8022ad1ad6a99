#include "Workshop.h"

#include <fstream>
#include <sstream>

namespace heddle::bench {

namespace fs = std::filesystem;

Workshop::Workshop() {
  std::string name = fs::temp_directory_path() / "heddle-bench-XXXXXX";
  if (!mkdtemp(name.data())) throw std::runtime_error("cannot make the folder " + name);
  folder_ = name;
}

Workshop::~Workshop() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Workshop::new_file(const std::string &extension, std::string_view text) {
  fs::path path = folder_ / (std::to_string(files_++) + extension);
  if (!(std::ofstream(path) << text << std::flush))
    throw std::runtime_error("cannot write " + path.string());
  return path;
}

std::string read_file(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

} // namespace heddle::bench
