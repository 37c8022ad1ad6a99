// heddle-run: runs a kernel on arrays from files. docs/tools.md describes it.
#include "Files.h"
#include "Launch.h"
#include "Nowhere.h"
#include "Program.h"
#include "Shapes.h"

#include "Runtime/Shapes.h"
#include "Support/Fail.h"

#include <iostream>

namespace heddle::run {
namespace {

/// The exit statuses, which follow those of diff and cmp.
enum class Status { Success = 0, Mismatch = 1, Error = 2 };

void print(std::string_view text) { tools::write_output("-", text); }

std::string device_list() {
  std::string text;
  for (const Device &device : Device::available()) {
    std::string name = device.name(), about = device.target().name();
    if (detail::is_check(device)) about = "an interpreter that reports a kernel's bugs";
    if (name == "cpu") about = "this machine, with " + detail::counted(device.threads(), "thread");
    name.resize(std::max<size_t>(name.size(), 8), ' ');
    text += concat(name, "  ", about, '\n');
  }
  return text;
}

std::string time_report(const std::vector<double> &sorted, const Device &device) {
  char times[128];
  std::snprintf(times, sizeof times, "median %.3f us, least %.3f us",
                sorted[sorted.size() / 2] * 1e6, sorted.front() * 1e6);
  return concat(times, ", of ", sorted.size(), " runs on ", device.name(), '\n');
}

Status run_kernel(const Options &options) {
  Device device = Device::open(options.device, {}, nowhere);
  Kernel kernel = open_kernel(options, device);
  detail::KernelParts parts = detail::parts_of(kernel);
  Call call = read_call(parts.signature, options);
  infer_shapes(call, parts);
  Launch launch(kernel, device, call.operands);
  launch.run();

  Status status = Status::Success;
  std::vector<HostArray> results(call.operands.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Operand &operand = call.operands[i];
    if (operand.golden || !operand.destinations.empty()) results[i] = launch.read(i);
    if (!operand.golden) continue;
    Verdict verdict = compare(operand.name, results[i], *operand.golden, options.tolerance);
    print(verdict.report);
    if (!verdict.matches) status = Status::Mismatch;
  }
  if (options.time) print(time_report(launch.time(), device));

  // Last, so that an error in any step before leaves every file as it was.
  for (size_t i = 0; i < results.size(); ++i)
    for (const std::string &path : call.operands[i].destinations) write_array(path, results[i]);
  return status;
}

Status run(const Options &options) {
  if (!options.list_devices) return run_kernel(options);
  print(device_list());
  return Status::Success;
}

} // namespace
} // namespace heddle::run

int main(int argc, char **argv) {
  using namespace heddle::run;
  try {
    return int(run(parse_options(argc, argv)));
  } catch (const heddle::Error &error) {
    // A message that starts with "file:line:" gets no prefix, so that editors can jump to it.
    std::string_view message = without_nowhere(error.what());
    std::cerr << (message.starts_with("error: ") ? "heddle-run: " : "") << message << '\n';
  } catch (const std::bad_alloc &) {
    std::cerr << "heddle-run: error: out of memory\n";
  }
  return int(Status::Error);
}
