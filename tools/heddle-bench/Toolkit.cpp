#include "Toolkit.h"

#include "Library.h"
#include "PeerSources.h"
#include "Process.h"
#include "Support/Files.h"
#include "TempFolder.h"

#include <cstdio>
#include <sstream>

namespace heddle::bench {
namespace {

/// The toolkit's installer puts nothing on PATH.
std::optional<std::filesystem::path> find_tool(const std::string &name) {
  auto path = find_program(name);
  if (path || name.find('/') != std::string::npos) return path;
  return find_program("/usr/local/cuda/bin/" + name);
}

std::map<std::string, Resources> parse_report(const std::string &report) {
  std::map<std::string, Resources> kernels;
  std::string kernel;
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) {
    char name[256];
    int first = 0, second = 0;
    // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the numbers are small
    if (std::sscanf(line.c_str(), "ptxas info : Compiling entry function '%255[^']", name) == 1)
      kernels[kernel = name];
    if (std::sscanf(line.c_str(), "%d bytes stack frame, %d bytes spill", &first, &second) == 2) {
      // The functions that a kernel calls have such a line too.
      kernels[kernel].local_bytes += first;
      kernels[kernel].spilled_bytes += second;
    }
    if (std::sscanf(line.c_str(), "ptxas info : Used %d registers", &first) == 1)
      kernels[kernel].registers = first;
    // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  }
  bool is_whole = !kernels.empty();
  for (const auto &[name, used] : kernels) is_whole &= !name.empty() && used.registers > 0;
  if (!is_whole) throw std::runtime_error("cannot read this report of ptxas:\n" + report);
  return kernels;
}

} // namespace

std::optional<std::string> Toolkit::compile_peers(const std::string &chip,
                                                  const std::string &form) const {
  auto program = find_tool(nvcc);
  if (!program) return std::nullopt;
  TempFolder temp;
  std::string source = temp.new_file(".cu", kernels_cu), output = temp.new_file('.' + form);
  run_program(*program, {source, "-O3", "-arch=" + chip, '-' + form, "-o", output});
  return detail::read_file(output);
}

std::optional<std::map<std::string, Resources>> Toolkit::resources(const std::string &chip,
                                                                   const std::string &ptx) const {
  auto program = find_tool(ptxas);
  if (!program) return std::nullopt;
  TempFolder temp;
  std::string source = temp.new_file(".ptx", ptx), output = temp.new_file(".cubin");
  return parse_report(messages_of(*program, {source, "-v", "-arch=" + chip, "-o", output}));
}

std::optional<std::string> add_by_nvrtc(const std::string &chip) {
  static const Library nvrtc({"libnvrtc.so.13", "/usr/local/cuda/lib64/libnvrtc.so.13"});
  if (!nvrtc) return std::nullopt;

  std::string source(kernels_cu);
  void *program = nullptr;
  nvrtc.call("nvrtcCreateProgram", &program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  std::string architecture = "-arch=compute" + chip.substr(chip.find('_'));
  // Where there is a driver, NVRTC would keep each result in that driver's cache.
  const char *options[] = {architecture.c_str(), "-no-cache"};
  nvrtc.call("nvrtcCompileProgram", program, 2, options);
  size_t size = 0;
  nvrtc.call("nvrtcGetPTXSize", program, &size);
  std::string ptx(size, '\0');
  nvrtc.call("nvrtcGetPTX", program, ptx.data());
  nvrtc.call("nvrtcDestroyProgram", &program);
  return ptx;
}

} // namespace heddle::bench
