#include "Abi.h"
#include "Runtime/Drivers/CudaLike/Cuda.h"

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

namespace heddle {
namespace {

TEST(CudaHeader, AgreesOnEverySymbolAndConstant) {
#ifndef CUDA_VERSION
  GTEST_SKIP() << "cuda.h is not installed";
#else
  using detail::Cuda;
  // A name without its version would be renamed by the header, and be the 32-bit function.
#define CALL(member, symbol)                                                                       \
  EXPECT_SAME_ABI(Cuda::member, symbol);                                                           \
  EXPECT_STREQ(#symbol, LINKED_NAME(symbol));
#define CONSTANT(member, name, value) EXPECT_EQ(number(name), value) << #name;
#include "Runtime/Drivers/CudaLike/Cuda.def"

  EXPECT_SAME_ABI(Cuda::elapsed_milliseconds, cuEventElapsedTime);
  EXPECT_STREQ(LINKED_NAME(cuEventElapsedTime),
               CUDA_VERSION >= 13000 ? "cuEventElapsedTime_v2" : "cuEventElapsedTime");
  EXPECT_EQ(CUDA_SUCCESS, detail::Status().code);
#endif
}

} // namespace
} // namespace heddle
