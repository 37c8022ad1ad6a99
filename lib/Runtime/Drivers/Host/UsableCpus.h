// How many CPUs this process may keep busy.
#pragma once

#include <filesystem>
#include <optional>

namespace heddle::detail {

/// The CPUs of the process's affinity mask, or its cgroup's quota if that is less.
int usable_cpus();

/// The least CPU quota of the process's cgroup and its ancestors, in v2 or v1, rounded up to whole
/// CPUs. `root` is the folder that holds /proc and the cgroups' mounts.
std::optional<int> cgroup_cpu_quota(const std::filesystem::path &root = "/");

} // namespace heddle::detail
