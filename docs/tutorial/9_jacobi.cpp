// Lesson 9: a solver that runs to convergence on a stream of its own. The kernel is in jacobi.h.
#include "jacobi.h"
#include "lesson.h"
#include "plain.h"

using namespace tutorial;

int main(int argc, char **argv) {
  Device device = device_from(argc, argv);
  constexpr int rows = 14, cols = 23, limit = 1000;
  constexpr float tolerance = 0.1f;
  std::vector<float> cells = cold_plates(rows, cols);
  Tensor plates = Tensor::from(cells, {2, rows, cols}, device);
  Tensor sweeps = Tensor::empty(i32, {1}, device);

  // On a GPU it is the host that decides whether to sweep again, so there `launch` has to wait for
  // each sweep. A remark says so.
  Kernel solve = compile(jacobi(), device);
  for (const std::string &remark : solve.remarks()) std::puts(remark.c_str());

  Stream stream = device.create_stream();
  Event start = stream.record();
  solve.launch(stream, tolerance, limit, plates, sweeps);
  Event end = stream.record();

  // On the CPU the stream has a thread, and this one is free to solve the same problem meanwhile.
  int32_t expected_sweeps = 0;
  plain_jacobi(tolerance, limit, cells.data(), rows, cols, &expected_sweeps);

  stream.synchronize(); // This is where a launch that failed would throw.
  int32_t taken = sweeps.to_vector<int32_t>()[0];
  std::printf("%d sweeps in %.2f ms\n", taken, 1000 * end.seconds_since(start));
  // PRINTS: sweeps in

  // Each operation has one meaning on every device, so even the floats are the same to the bit.
  expect_same(taken, expected_sweeps, "the number of sweeps");
  expect_same(plates.to_vector<float>(), cells, "the temperatures");
}
