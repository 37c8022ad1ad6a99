#include "Runtime/Drivers/Host/UsableCpus.h"
#include "heddle/Runtime/Device.h"

#include <gtest/gtest.h>

#include <fstream>
#include <sched.h>
#include <unistd.h>

namespace heddle::detail {
namespace {

namespace fs = std::filesystem;

struct CpuQuota : testing::Test {
  void TearDown() override { fs::remove_all(root); }
  void write(const fs::path &name, const std::string &text) const {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  int quota() const { return cgroup_cpu_quota(root).value_or(0); }

  const fs::path root =
      fs::path(testing::TempDir()) / ("heddle-cgroup-" + std::to_string(getpid()));
};

TEST_F(CpuQuota, IsTheLeastAmongAGroupAndItsAncestors) {
  EXPECT_EQ(quota(), 0);
  write("proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                               "30 22 0:26 / /my\\040groups rw shared:4 - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "0::/pods/a:b");
  write("my groups/pods/a:b/cpu.max", "max 100000");
  write("my groups/pods/other/cpu.max", "100000 100000");
  EXPECT_EQ(quota(), 0);
  write("my groups/pods/a:b/cpu.max", "800000 100000");
  EXPECT_EQ(quota(), 8);
  write("my groups/pods/cpu.max", "250000 100000");
  EXPECT_EQ(quota(), 3);
  write("my groups/cpu.max", "1000 100000");
  EXPECT_EQ(quota(), 1);
  write("proc/self/cgroup", "0::/../outside");
  EXPECT_EQ(quota(), 0);
}

TEST_F(CpuQuota, ComesFromTheCpuControllerOfVersion1) {
  write("proc/self/mountinfo", "31 22 0:27 /box /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                               "32 22 0:28 /box /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct");
  write("proc/self/cgroup", "5:cpuset:/box\n4:cpu,cpuacct:/box/job\n0::/");
  for (const fs::path group : {"cg/cpuset", "cg/cpu", "cg/cpu/job"}) {
    write(group / "cpu.cfs_period_us", "50000");
    write(group / "cpu.cfs_quota_us", group == "cg/cpuset" ? "1" : "-1");
  }
  EXPECT_EQ(quota(), 0);
  write("cg/cpu/cpu.cfs_quota_us", "200000");
  EXPECT_EQ(quota(), 4);
  write("cg/cpu/job/cpu.cfs_quota_us", "100000");
  EXPECT_EQ(quota(), 2);
  write("cg/cpu/job/cpu.cfs_period_us", "nonsense");
  EXPECT_EQ(quota(), 4);
}

TEST(UsableCpus, TheDefaultThreadCountFollowsTheAffinityMask) {
  cpu_set_t before, one;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(usable_cpus(), 1);
  EXPECT_EQ(Device::cpu({.parallel_for = [](int64_t, const auto &) {}}).threads(), 1);
  sched_setaffinity(0, sizeof before, &before);
}

} // namespace
} // namespace heddle::detail
