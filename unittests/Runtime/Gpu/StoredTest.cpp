// Stored artifacts of each format version run on today's drivers.
#include "Fixture.h"
#include "Runtime/Access.h"
#include "Runtime/Artifact/Compiled.h"

#include <fstream>

namespace heddle {
namespace {

GPU_SUITE(GpuStored);

const detail::DeviceImage &image_of(const Artifact &artifact) {
  return detail::RuntimeAccess::data(artifact)->compiled.image;
}

/// Runs `launches.ir`, which uses each GPU function of the HostApi, and dynamic shared memory.
void expect_launches(const Artifact &artifact, const Device &device) {
  // A stand-in runs the LLVM IR that it finds beside the image.
  std::string stem = std::getenv("HEDDLE_DUMP") + std::string("/stored");
  std::ofstream(stem + ".image", std::ios::binary) << image_of(artifact).bytes;
  std::ofstream(stem + ".device.ll") << artifact.llvm_ir();

  Kernel kernel = Kernel::load(artifact, device);
  Tensor count = Tensor::from(std::vector<int64_t>{3}, device);
  Tensor out = Tensor::zeros(i32, {4}, device);
  kernel(10, Tensor::from(Ints{1, 2, 3, 4}, device), count, out);
  EXPECT_EQ(read(out), (Ints{30, 20, 10, 0}));
  Tensor negative = Tensor::from(Ints{1, -2, 3, 4}, device);
  EXPECT_THAT(error_of([&] { kernel(10, negative, count, out); }),
              HasSubstr("launches.ir:12:5: error: a value is negative"));
}

TEST_P(GpuStored, AnArtifactOfEachVersionRunsAndCanBeSavedAgain) {
  for (std::string version : {"1", "2"}) {
    SCOPED_TRACE(version);
    Artifact artifact = Artifact::open(HEDDLE_STORED "/" + version + "/launches." +
                                       either("sm_90", "gfx942") + ".heddle");
    expect_launches(artifact, gpu());
    expect_launches(Artifact::open(artifact.save()), gpu());
  }
}

TEST_P(GpuStored, AnArtifactKeepsTheKindsOfItsParameters) {
  Artifact artifact = Artifact::open(compile_for(step_function(), gpu().target()).save());
  const auto &kinds = image_of(artifact).kernels.at(0).parameters;
  EXPECT_EQ(std::ranges::count(kinds, detail::ParameterKind::Address), 1);
  EXPECT_GE(std::ranges::count(kinds, detail::ParameterKind::Scalar), 2);
}

} // namespace
} // namespace heddle
