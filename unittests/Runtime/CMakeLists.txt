heddle_unittest(Runtime USES Runtime SOURCES
  CallChecksTest.cpp
  KernelTest.cpp
  OverlapTest.cpp
  StreamTest.cpp
  TensorTest.cpp
  ThreadsTest.cpp
  UsableCpusTest.cpp
  UsualCallTest.cpp
  CudaHeaderTest.cpp
  HipHeaderTest.cpp
  OpenClHeaderTest.cpp
)

# The vendors' headers are only compared with; the tests skip where one is absent.
find_path(HEDDLE_CUDA_INCLUDE cuda.h HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
find_path(HEDDLE_HIP_INCLUDE hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm
  PATH_SUFFIXES include)
foreach(folder IN ITEMS ${HEDDLE_CUDA_INCLUDE} ${HEDDLE_HIP_INCLUDE})
  if(folder)
    target_include_directories(RuntimeTests SYSTEM PRIVATE ${folder})
  endif()
endforeach()

add_subdirectory(Gpu)
