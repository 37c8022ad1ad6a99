// Tests of the stand-ins themselves, which call them as a runtime would.
#pragma once

#include "StandIn/Control.h"

#include <gmock/gmock.h>

#include <dlfcn.h>
#include <elf.h>
#include <filesystem>
#include <fstream>

namespace stand_in {

using Words = std::vector<uint32_t>;

class StandIn : public testing::TestWithParam<Vendor> {
protected:
  void SetUp() override {
    std::string folder = testing::TempDir() + "stand-in-XXXXXX";
    folder_ = mkdtemp(folder.data());
    setenv("HEDDLE_DUMP", folder.c_str(), true);
    setenv("HEDDLE_STAND_IN", "sm_90,gfx942,sm_75,gfx1100", true);
    setenv("HIP_SKIP_ABORT_ON_GPU_ERROR", "1", true);
    ASSERT_EQ(call("cuInit", "hipInit", 0), 0);
    use_device(0);
    stream = new_stream();
  }
  void TearDown() override {
    control::recover(GetParam());
    std::filesystem::remove_all(folder_);
  }

  bool on_nvidia() const { return GetParam() == Vendor::Nvidia; }

  template <class... Args> int call(const char *cuda, const char *hip, Args... args) const {
    void *driver = dlopen(on_nvidia() ? "libcuda.so.1" : "libamdhip64.so.6", RTLD_NOW);
    // The types differ only in ways that the calling convention does not see.
    return call_unchecked(dlsym(driver, on_nvidia() ? cuda : hip), args...);
  }

  void use_device(int ordinal) const {
    void *context = nullptr;
    if (!on_nvidia()) return void(call("", "hipSetDevice", ordinal));
    call("cuDevicePrimaryCtxRetain", "", &context, ordinal);
    call("cuCtxPushCurrent_v2", "", context);
  }
  template <class... Args> void *make(const char *cuda, const char *hip, Args... args) const {
    void *made = nullptr;
    EXPECT_EQ(call(cuda, hip, &made, args...), 0);
    return made;
  }
  void *new_stream() const { return make("cuStreamCreate", "hipStreamCreateWithFlags", 0); }
  void *allocate(size_t words) const { return make("cuMemAlloc_v2", "hipMalloc", 4 * words); }
  int synchronize(void *on) const {
    return call("cuStreamSynchronize", "hipStreamSynchronize", on);
  }
  int fill(void *to, int byte, size_t words, void *on) const {
    return call("cuMemsetD8Async", "hipMemsetD8Async", to, byte, 4 * words, on);
  }
  int copy_back(Words &to, const void *from) const {
    return call("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync", to.data(), from, 4 * to.size(),
                stream);
  }
  Words read(const void *from, size_t count) const {
    Words words(count);
    EXPECT_EQ(copy_back(words, from), 0);
    EXPECT_EQ(synchronize(stream), 0);
    return words;
  }

  /// Dumps `ir` beside a token image for `chip`, and gives that.
  std::string dump(const std::string &ir, const std::string &chip) {
    std::string stem = folder_ + "/k" + std::to_string(dumps_++), image = ".target " + chip;
    if (!on_nvidia()) {
      std::string notes = "amdgcn-amd-amdhsa--" + chip + " " + stem;
      Elf64_Ehdr header{.e_ident = ELFMAG, .e_type = ET_DYN, .e_machine = EM_AMDGPU};
      header.e_shoff = sizeof header + notes.size();
      image = std::string(reinterpret_cast<char *>(&header), sizeof header) + notes;
    } else {
      image += " " + stem;
    }
    std::ofstream(stem + ".device.ll") << ir;
    std::ofstream(stem + ".image") << image;
    return image;
  }
  int load(void **module, const std::string &image) const {
    return call("cuModuleLoadDataEx", "hipModuleLoadData", module, image.c_str(), 0, nullptr,
                nullptr);
  }

  void *stream = nullptr;

private:
  template <class... Args>
  __attribute__((no_sanitize("undefined"))) static int call_unchecked(void *entry, Args... args) {
    return reinterpret_cast<int (*)(Args...)>(entry)(args...);
  }

  std::string folder_;
  int dumps_ = 0;
};

/// Matches a status, and the reason that the stand-in gave last.
MATCHER_P2(IsRefused, status, reason, "") { // NOLINT(readability-identifier-naming)
  *result_listener << control::last_mistake();
  return arg == status && control::last_mistake().find(reason) != std::string::npos;
}

#define STAND_IN_SUITE(Name)                                                                       \
  INSTANTIATE_TEST_SUITE_P(, Name, testing::Values(Vendor::Nvidia, Vendor::Amd),                   \
                           [](auto info) { return info.index ? "hip" : "cuda"; })

} // namespace stand_in
