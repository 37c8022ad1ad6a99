// Opening a GPU, its limits and its context, and a driver that fails or is gone.
#include "Fixture.h"
#include "Runtime/Drivers/CudaLike/Vendor.h"

#include <filesystem>
#include <optional>
#include <unistd.h>

namespace heddle {
namespace {

GPU_SUITE(GpuDevices);

using testing::ExitedWithCode;

/// What the application does with the driver.
struct Application {
  explicit Application(Vendor vendor) : is_cuda(vendor == Vendor::Nvidia) {
    detail::Library library("a driver", {is_cuda ? "libcuda.so.1" : "libamdhip64.so.7"});
    library.find(create_context, "cuCtxCreate_v4");
    library.find(pop_context, "cuCtxPopCurrent_v2");
    library.find(set_device, "hipSetDevice");
    library.find(get_current, is_cuda ? "cuCtxGetCurrent" : "hipGetDevice");
    library.find(create_stream, is_cuda ? "cuStreamCreate" : "hipStreamCreateWithFlags");
    library.find(exchange_mode, is_cuda ? "cuThreadExchangeStreamCaptureMode"
                                        : "hipThreadExchangeStreamCaptureMode");
  }

  /// To a context that is not device 0's primary one, and back.
  void go_elsewhere() const {
    void *context = nullptr;
    ASSERT_FALSE((is_cuda ? create_context(&context, nullptr, 0, 0) : set_device(1)).failed());
  }
  void come_back() const {
    ASSERT_FALSE((is_cuda ? pop_context(nullptr) : set_device(0)).failed());
  }

  /// The current context or device, and the capture mode.
  std::pair<uint64_t, int> state() const {
    std::pair<uint64_t, int> now;
    EXPECT_FALSE(get_current(&now.first).failed() || exchange_mode(&now.second).failed());
    return now;
  }

  bool is_cuda;
  detail::DriverCall<void **, void *, unsigned, int> create_context;
  detail::DriverCall<void **> pop_context;
  detail::DriverCall<int> set_device;
  detail::DriverCall<void *> get_current;
  detail::DriverCall<void **, unsigned> create_stream;
  detail::DriverCall<int *> exchange_mode;
};

TEST(GpuDevice, AvailableListsThoseThatOpenAndTakesNoContext) {
  install_devices();
  int64_t retained = control::calls("cuDevicePrimaryCtxRetain");
  std::string found;
  for (const Device &device : Device::available())
    found += device.name() + "=" + device.target().name() + " ";
  EXPECT_EQ(found, "cpu=cpu check=cpu cuda:0=cuda:sm_90 cuda:1=cuda:sm_75 cuda:2=cuda:sm_80 "
                   "cuda:3=cuda:sm_120 hip:0=hip:gfx942 hip:1=hip:gfx1100 hip:2=hip:gfx90a ");
  EXPECT_EQ(control::calls("cuDevicePrimaryCtxRetain"), retained);
  EXPECT_EQ(Device::open("cuda:0").target(), Target::parse("cuda:sm_90"));
}

TEST(GpuDevice, SaysWhyOneDoesNotOpen) {
  install_devices();
  auto why = [](const char *name) { return error_of([&] { Device::open(name); }); };
  EXPECT_THAT(why("cuda:4"), AllOf(HasSubstr("DevicesTest.cpp:"),
                                   HasSubstr("error: cannot open 'cuda:4': its chip is sm_70, but "
                                             "the oldest that Heddle knows is sm_75")));
  EXPECT_THAT(why("hip:3"),
              HasSubstr("its chip is 'gfx1030', but those that Heddle knows are gfx"));
  EXPECT_THAT(why("cuda:5"), HasSubstr("cannot open 'cuda:5': the last device is 'cuda:4'"));
  EXPECT_THAT(why("hip:4"), HasSubstr("cannot open 'hip:4': the last device is 'hip:3'"));
}

TEST(GpuDevice, NamesALibraryOrASymbolThatIsMissing) {
  EXPECT_THAT(error_of([] { detail::Library("the driver", {"libabsent.so.2", "libabsent.so.1"}); }),
              AllOf(HasSubstr("the driver is missing: libabsent.so.2: cannot open"),
                    HasSubstr("; libabsent.so.1: cannot open")));
  detail::Library library("the driver", {"libabsent.so.2", "libcuda.so.1"});
  detail::DriverCall<> call;
  EXPECT_THAT(error_of([&] { library.find(call, "cuAbsent"); }),
              HasSubstr("libcuda.so.1 is too old: it has no cuAbsent"));
}

TEST_P(GpuDevices, ADriverThatDidNotStartIsTriedAgain) {
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // a new process, whose driver has not started
  auto twice = [&] {
    TearDown();
    for (int status : {100, 12345}) {
      control::fail_next(either("cuInit", "hipInit"), status);
      std::fputs(error_of([&] { gpu(); }).c_str(), stderr);
    }
    _exit(read(tensor({3})) == Ints{3} ? 0 : 1);
  };
  EXPECT_EXIT(twice(), ExitedWithCode(0),
              either("cuInit failed with CUDA_ERROR_NO_DEVICE \\(no device is detected\\).*"
                     "cuInit failed with error 12345$",
                     "hipInit failed with hipErrorNoDevice"));
}

TEST_P(GpuDevices, LowerLimitsAreCheckedBeforeAnythingIsWritten) {
  Kernel kernel = compile(sized_function(), gpu(2));
  Tensor out = Tensor::zeros(i32, {2}, gpu(2));
  int64_t cells = 56 * 1024 / 4;
  EXPECT_THAT(error_of([&] { kernel(out, 6, cells); }),
              AllOf(HasSubstr("BlockY"), HasSubstr(" 6"), HasSubstr(" 5")));
  EXPECT_THAT(error_of([&] { kernel(out, 5, cells + 1); }),
              AllOf(HasSubstr("shared memory"), HasSubstr("57344")));
  EXPECT_EQ(read(out), (Ints{0, 0}));
  kernel(out, 5, cells);
  EXPECT_EQ(read(out), (Ints{7, 31}));
}

TEST_P(GpuDevices, AKernelMayUseAllOfTheSharedMemory) {
  Tensor out = tensor({0, 0});
  compile(sized_function(), gpu())(out, 1, (GetParam() == Vendor::Nvidia ? 227 : 64) * 1024 / 4);
  EXPECT_EQ(read(out), (Ints{7, 31}));
}

TEST_P(GpuDevices, TheCallersContextIsLeftAsItWas) {
  Device device = gpu();
  Application application(GetParam());
  auto use_everything = [&] {
    auto before = application.state();
    {
      Kernel kernel = compile(reverse_function(), device);
      Stream stream = device.create_stream();
      Tensor in = tensor({1, 2}), out = Tensor::zeros(i32, {2}, device);
      kernel(in, out);
      kernel.launch(stream, out, in);
      stream.record().synchronize();
      EXPECT_EQ(read(in.to(gpu(1))), (Ints{3, 4}));
      control::fail_next(either("cuLaunchKernel", "hipModuleLaunchKernel"), 701);
      EXPECT_THROW(kernel(in, out), Error);
    }
    EXPECT_EQ(application.state(), before);
  };
  use_everything();
  application.go_elsewhere();
  use_everything();
  application.come_back();
}

TEST_P(GpuDevices, WrapsOnlyAStreamOfItsOwnContext) {
  Device device = gpu();
  Application application(GetParam());
  void *foreign = nullptr;
  application.go_elsewhere();
  ASSERT_FALSE(application.create_stream(&foreign, 0).failed());
  EXPECT_THAT(error_of([&] { device.wrap_stream(foreign); }),
              AllOf(HasSubstr("DevicesTest.cpp:"), HasSubstr("another device or context")));
  application.come_back();
  EXPECT_THAT(error_of([&] { device.wrap_stream(reinterpret_cast<void *>(2)); }),
              HasSubstr("the per-thread stream cannot be wrapped"));
}

TEST_P(GpuDevices, AnyCallThatFailsIsNamedAndLeavesTheDeviceUsable) {
  Function function = sized_function();
  Stream application = gpu().create_stream();
  auto work = [&] {
    Kernel kernel = compile(function, gpu());
    Stream stream = gpu().create_stream(), other = gpu().wrap_stream(application.native());
    Tensor out = Tensor::zeros(i32, {2}, gpu()).to(gpu());
    Tensor host = Tensor::pinned(i32, {2}, gpu());
    Event start = stream.record();
    Tensor::from(Ints{0, 0}, Device::cpu()).copy_to(out, stream);
    kernel.launch(stream, out, 1, 32);
    other.wait(stream.record());
    out.copy_to(host, other);
    stream.record().seconds_since(start);
    stream.synchronize();
    other.synchronize();
    TensorView::wrap(out.data(), i32, {2}, gpu());
    EXPECT_EQ(read(host), (Ints{7, 31}));
  };
  const std::pair<const char *, const char *> symbols[] = {
      {"cuDeviceGetCount", "hipGetDeviceCount"},
      {"cuCtxPushCurrent_v2", "hipGetDevice"},
      {"cuThreadExchangeStreamCaptureMode", "hipThreadExchangeStreamCaptureMode"},
      {"cuModuleLoadDataEx", "hipModuleLoadData"},
      {"cuModuleGetFunction", "hipModuleGetFunction"},
      {"cuFuncSetAttribute", ""},
      {"cuStreamGetCtx", ""},
      {"cuStreamCreate", "hipStreamCreateWithFlags"},
      {"cuMemAlloc_v2", "hipMalloc"},
      {"cuMemHostAlloc", "hipHostMalloc"},
      {"cuMemsetD8Async", "hipMemsetD8Async"},
      {"cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync"},
      {"cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync"},
      {"cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync"},
      {"cuLaunchKernel", "hipModuleLaunchKernel"},
      {"cuStreamSynchronize", "hipStreamSynchronize"},
      {"cuStreamWaitEvent", "hipStreamWaitEvent"},
      {"cuStreamIsCapturing", "hipStreamIsCapturing"},
      {"cuEventCreate", "hipEventCreateWithFlags"},
      {"cuEventRecord", "hipEventRecord"},
      {"cuEventSynchronize", "hipEventSynchronize"},
      {"cuEventElapsedTime_v2", "hipEventElapsedTime"},
      {"cuPointerGetAttribute", "hipPointerGetAttribute"},
  };
  for (auto [cuda, hip] : symbols) {
    std::string symbol = either(cuda, hip);
    if (symbol.empty()) continue;
    control::fail_next(symbol, 400);
    EXPECT_THAT(error_of(work),
                AllOf(HasSubstr(name()),
                      HasSubstr(symbol + " failed with " +
                                either("CUDA_ERROR_INVALID_HANDLE", "hipErrorInvalidHandle"))));
  }
  work();
}

TEST_P(GpuDevices, HipsLastErrorIsTheApplicationsAlone) {
  auto last_error = [&] { return call_driver("hipGetLastError", "hipGetLastError"); };
  Kernel step = compile(step_function(), gpu());
  Stream stream = gpu().create_stream();
  Tensor out = tensor({0});
  Ints host(1);
  last_error();
  EXPECT_THROW(TensorView::wrap(host.data(), i32, {1}, gpu()), Error);
  EXPECT_EQ(last_error(), 0);
  EXPECT_THROW(Tensor::empty(u8, {int64_t(1) << 50}, gpu()), Error);
  EXPECT_EQ(last_error(), 0);

  // Asking about work that is not ready must not clear the application's own error.
  control::fail_next(either("cuInit", "hipInit"), 1);
  call_driver("cuInit", "hipInit", 0);
  int64_t queries = calls("cuEventQuery", "hipEventQuery");
  for (int i = 0; i < 20; ++i) step.launch(stream, out, 0);
  EXPECT_GT(calls("cuEventQuery", "hipEventQuery"), queries);
  EXPECT_EQ(last_error(), GetParam() == Vendor::Amd ? 1 : 0);
}

TEST_P(GpuDevices, AForkedChildGetsAnErrorAndCanDropItsHandles) {
  GTEST_FLAG_SET(death_test_style, "fast");
  std::optional<Stream> stream = gpu().create_stream();
  std::optional<Tensor> out = tensor({1});
  compile(step_function(), gpu()).launch(*stream, *out, 1);
  auto child = [&] {
    std::fputs(error_of([&] { read(*out); }).c_str(), stderr);
    stream.reset();
    out.reset();
    _exit(Device::available().size() < 9 && control::mistakes() == expected_mistakes ? 0 : 1);
  };
  EXPECT_EXIT(child(), ExitedWithCode(0), "before this process was forked");
  EXPECT_EQ(read(*out), Ints{3});
}

TEST_P(GpuDevices, HandlesThatOutliveTheDriverMakeNoCalls) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  static std::optional<std::tuple<Stream, Tensor, Kernel>> held;
  static std::function<void()> late;
  late = [&] {
    int64_t before = blocking_calls();
    std::fputs(error_of([] { read(std::get<Tensor>(*held)); }).c_str(), stderr);
    held.reset();
    _exit(blocking_calls() == before ? 0 : 1);
  };
  auto leave = [&] {
    std::atexit([] { late(); }); // as a global that was constructed before the driver started
    auto &[stream, out, kernel] =
        held.emplace(gpu().create_stream(), tensor({1}), compile(step_function(), gpu()));
    kernel.launch(stream, out, 1);
    std::filesystem::remove_all(std::getenv("HEDDLE_DUMP"));
    std::exit(2);
  };
  EXPECT_EXIT(leave(), ExitedWithCode(0), "the process is exiting");
}

} // namespace
} // namespace heddle
