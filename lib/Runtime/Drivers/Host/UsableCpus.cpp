#include "Runtime/Drivers/Host/UsableCpus.h"

#include "Runtime/Drivers/Host/Affinity.h"
#include "Support/FloatModes.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

namespace heddle::detail {
namespace {

namespace fs = std::filesystem;

bool lists_cpu(const std::string &comma_separated) {
  return (',' + comma_separated + ',').find(",cpu,") != std::string::npos;
}

/// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string text) {
  for (size_t at = 0; (at = text.find('\\', at)) != std::string::npos && at + 3 < text.size(); ++at)
    text.replace(at, 4, 1,
                 char((text[at + 1] - '0') * 64 + (text[at + 2] - '0') * 8 + (text[at + 3] - '0')));
  return text;
}

/// The process's group in the v2 hierarchy, or in the v1 hierarchy that has the cpu controller.
/// Each line is "number:controllers:path", and that of v2 names no controllers.
std::optional<fs::path> own_group(const fs::path &root, bool is_v2) {
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string number, controllers, path;
       getline(lines, number, ':') && getline(lines, controllers, ':') && getline(lines, path);)
    if (is_v2 ? controllers.empty() : lists_cpu(controllers)) return path;
  return std::nullopt;
}

/// INT_MAX if the group has no quota of its own, which v2 writes as "max" and v1 as -1.
int quota_of(const fs::path &group, bool is_v2) {
  int64_t quota = 0, period = 0;
  if (is_v2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return INT_MAX;
  return int(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

/// Reading the quota takes several files, and opening a device is otherwise quick.
int recent_quota() {
  using Clock = std::chrono::steady_clock;
  static constinit std::atomic<int> quota = INT_MAX;
  static constinit std::atomic<Clock::time_point> expiry{Clock::time_point()};
  if (Clock::time_point now = Clock::now(); now >= expiry.load()) {
    quota = cgroup_cpu_quota().value_or(INT_MAX);
    expiry = now + std::chrono::seconds(1);
  }
  return quota;
}

} // namespace

std::optional<int> cgroup_cpu_quota(const fs::path &root) {
  int least = INT_MAX;
  // Each line is "id parent device top mount-point options tags... - type source options".
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string skipped, top, mount_point, type, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> mount_point;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> options;
    bool is_v2 = type == "cgroup2";
    std::optional<fs::path> group = own_group(root, is_v2);
    if (!group || !(is_v2 || lists_cpu(options))) continue;

    // A container's mount shows only the groups from `top` down.
    fs::path below = group->lexically_relative(unescaped(top));
    if (below.empty() || *below.begin() == "..") continue;
    fs::path folder = root / fs::path(unescaped(mount_point)).relative_path();
    least = std::min(least, quota_of(folder, is_v2));
    for (const fs::path &name : below) least = std::min(least, quota_of(folder /= name, is_v2));
  }
  return least == INT_MAX ? std::nullopt : std::optional(least);
}

int usable_cpus() {
  DefaultFloats floats; // std::filesystem computes with floats.
  return std::min(Affinity::of_process().count(), recent_quota());
}

} // namespace heddle::detail
