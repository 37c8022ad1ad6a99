heddle_layer(Runtime USES Support SOURCES
  CallChecker.cpp
  CallState.cpp
  Device.cpp
  Footprint.cpp
  Forks.cpp
  Gpu/Cuda.cpp
  Gpu/Gpu.cpp
  Gpu/GpuExecutable.cpp
  Gpu/GpuMemory.cpp
  Gpu/GpuQueue.cpp
  Gpu/GpuStream.cpp
  Gpu/Hip.cpp
  Gpu/Vendor.cpp
  HostMemory.cpp
  HostStream.cpp
  Kernel.cpp
  NativeExecutable.cpp
  Stream.cpp
  Tensor.cpp
  TensorView.cpp
  ThreadPool.cpp
  Worker.cpp
)
target_link_libraries(heddle_Runtime PUBLIC TBB::tbb ${CMAKE_DL_LIBS})
