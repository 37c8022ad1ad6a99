#include "Abi.h"
#include "Runtime/Drivers/OpenCl/Api.h"

#if __has_include(<CL/cl_ext.h>)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>
#endif

namespace heddle {
namespace {

TEST(OpenClHeader, AgreesOnEverySymbolAndConstant) {
#ifndef CL_VERSION_1_2
  ASSERT_FALSE(std::getenv("HEDDLE_CI")) << "CL/cl.h is not installed";
  GTEST_SKIP() << "CL/cl.h is not installed";
#else
  using detail::cl::Api;
#define CALL(member, symbol, ...) EXPECT_SAME_ABI(Api::member, symbol);
#define CONSTANT(name, spelling, value) EXPECT_EQ(number(spelling), detail::cl::name) << #spelling;
#define STATUS(name, value) EXPECT_EQ(name, value) << #name;
#include "Runtime/Drivers/OpenCl/OpenCl.def"
#endif
}

} // namespace
} // namespace heddle
