// heddle-bundle: the conformance and arithmetic tests, the fuzzer and the benchmark in one program.
#include "heddle/Runtime/Device.h"
#include "heddle/Support/Error.h"

#include <gmock/gmock.h>

#include <iostream>

// The build gives these names to the tools' `main`s.
int bench_main(int argc, char **argv);
int fuzz_main(int argc, char **argv);

namespace {

/// Prints each GPU's name and target. If there is none, it says why and fails.
int list_gpus() {
  int count = 0;
  for (const heddle::Device &device : heddle::Device::available()) {
    if (device.name() == "cpu" || device.name() == "check") continue;
    std::cout << device.name() << ' ' << device.target().name() << '\n';
    ++count;
  }
  if (count > 0) return 0;

  std::cerr << "there is no GPU that Heddle can use\n";
  for (const char *name : {"cuda:0", "hip:0", "opencl:0"}) {
    try {
      heddle::Device::open(name);
    } catch (const heddle::Error &error) {
      std::string_view text = error.what(); // It starts with a line of this file.
      std::cerr << "  " << text.substr(text.find(": ") + 2) << '\n';
    }
  }
  return 1;
}

int run_tests(int argc, char **argv) {
  testing::InitGoogleMock(&argc, argv);
  if (argc > 1) {
    std::cerr << "unknown option '" << argv[1] << "'\n";
    return 2;
  }
  int status = RUN_ALL_TESTS();
  if (status != 0 || testing::UnitTest::GetInstance()->successful_test_count() > 0) return status;
  std::cerr << "no test ran\n";
  return 1;
}

} // namespace

int main(int argc, char **argv) {
  std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "gpus") return list_gpus();
  if (command == "tests") return run_tests(argc - 1, argv + 1);
  if (command == "fuzz") return fuzz_main(argc - 1, argv + 1);
  if (command == "bench") return bench_main(argc - 1, argv + 1);
  std::cerr << "usage: heddle-bundle gpus|tests|fuzz|bench [ARGUMENTS]\n";
  return 2;
}
