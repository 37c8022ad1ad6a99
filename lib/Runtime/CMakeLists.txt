heddle_layer(Runtime USES Support SOURCES
  Artifact.cpp
  CallChecker.cpp
  CallState.cpp
  Device.cpp
  Dlpack.cpp
  Footprint.cpp
  Forks.cpp
  Format.cpp
  Gpu/Cuda.cpp
  Gpu/Gpu.cpp
  Gpu/GpuExecutable.cpp
  Gpu/GpuLog.cpp
  Gpu/GpuMemory.cpp
  Gpu/GpuQueue.cpp
  Gpu/GpuStream.cpp
  Gpu/Hip.cpp
  Gpu/Vendor.cpp
  History.cpp
  HostMemory.cpp
  HostStream.cpp
  Kernel.cpp
  Load.cpp
  NativeExecutable.cpp
  Stream.cpp
  Tensor.cpp
  TensorView.cpp
  ThreadPool.cpp
  UsualCall.cpp
  Worker.cpp
)
target_link_libraries(heddle_Runtime PUBLIC TBB::tbb ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(heddle_Runtime SYSTEM PUBLIC ${DLPACK_INCLUDE_DIR})
