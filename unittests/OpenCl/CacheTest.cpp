// The driver's own binaries, in Heddle's cache.
#include "Fixture.h"
#include "Runtime/Artifact/Compiled.h"

#include <filesystem>

namespace heddle {
namespace {

namespace fs = std::filesystem;

struct MapCache final : detail::DriverCache {
  std::optional<std::string> find(const std::string &key) const override {
    auto found = entries.find(key);
    return found == entries.end() ? std::nullopt : std::optional(found->second);
  }
  void keep(const std::string &key, std::string_view value) const override {
    entries[key] = value;
    ++writes;
  }

  mutable std::map<std::string, std::string> entries;
  mutable int writes = 0;
};

TEST_F(OpenCl, ABinaryServesOnlyTheDriverThatMadeIt) {
  auto image = std::make_shared<const detail::DeviceImage>(
      detail::RuntimeAccess::data(compile_for(increment(), device.target()))->compiled.image);
  MapCache cache;
  auto load_on = [&](const Device &on) {
    const auto &gpu = dynamic_cast<const detail::Gpu &>(detail::RuntimeAccess::driver(on));
    EXPECT_EQ(gpu.load_image(detail::GpuScope(gpu), image, &cache).functions.size(), 1);
    return cache.writes;
  };
  EXPECT_EQ(load_on(device), 1);
  EXPECT_EQ(load_on(device), 1);

  cache.entries.begin()->second = "something that the driver refuses";
  EXPECT_EQ(load_on(device), 2);
  EXPECT_EQ(load_on(lesser([](cl::Traits &traits) { traits.identity += "a later version"; })), 3);
  EXPECT_EQ(cache.entries.size(), 2);
}

TEST_F(OpenCl, TheCacheOnDiskHoldsTheCodeAndTheBinary) {
  fs::path folder = fs::path(testing::TempDir()) / concat("heddle-opencl-", getpid());
  for (int round = 0; round < 2; ++round) {
    Tensor out = Tensor::zeros(i32, {2}, device);
    compile(increment(), device, {.cache_dir = folder})(Tensor::from(Ints{4, 8}, device), out);
    EXPECT_THAT(out.to_vector<int32_t>(), ElementsAre(5, 9));
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
  }
  fs::remove_all(folder);
}

} // namespace
} // namespace heddle
