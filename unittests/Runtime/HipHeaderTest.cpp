#include "Abi.h"
#include "Runtime/Drivers/CudaLike/Hip.h"

#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__          // NOLINT(bugprone-reserved-identifier)
#define __HIP_DISABLE_CPP_FUNCTIONS__ // NOLINT(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>
#endif

namespace heddle {
namespace {

TEST(HipHeader, AgreesOnEverySymbolConstantAndStruct) {
#ifndef HIP_VERSION_MAJOR
  GTEST_SKIP() << "hip/hip_runtime_api.h is not installed";
#else
  using detail::Hip;
#define CALL(member, symbol)                                                                       \
  EXPECT_SAME_ABI(Hip::member, symbol);                                                            \
  EXPECT_STREQ(#symbol, LINKED_NAME(symbol));
#define CONSTANT(member, name, value) EXPECT_EQ(number(name), value) << #name;
#include "Runtime/Drivers/CudaLike/Hip.def"

  Hip::Properties ours = HIP_VERSION_MAJOR >= 6 ? Hip::since_6 : Hip::before_6;
  EXPECT_SAME_ABI(Hip::get_properties, hipGetDeviceProperties);
  EXPECT_STREQ(ours.symbol, LINKED_NAME(hipGetDeviceProperties));
  EXPECT_EQ(ours.bytes, sizeof(hipDeviceProp_t));
  EXPECT_EQ(ours.name_offset, offsetof(hipDeviceProp_t, gcnArchName));
  EXPECT_EQ(Hip::name_bytes, sizeof(hipDeviceProp_t::gcnArchName));
  EXPECT_EQ(hipSuccess, detail::Status().code);
#endif
}

} // namespace
} // namespace heddle
