heddle_layer(Runtime USES Support SOURCES
  CallChecker.cpp
  Device.cpp
  Footprint.cpp
  HostMemory.cpp
  Kernel.cpp
  NativeExecutable.cpp
  Tensor.cpp
  TensorView.cpp
  ThreadPool.cpp
)
target_link_libraries(heddle_Runtime PUBLIC TBB::tbb)
