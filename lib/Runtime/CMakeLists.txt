heddle_layer(Runtime USES Support SOURCES
  CallChecker.cpp
  Device.cpp
  Footprint.cpp
  Forks.cpp
  HostMemory.cpp
  Kernel.cpp
  NativeExecutable.cpp
  Stream.cpp
  Tensor.cpp
  TensorView.cpp
  ThreadPool.cpp
  Worker.cpp
)
target_link_libraries(heddle_Runtime PUBLIC TBB::tbb)
