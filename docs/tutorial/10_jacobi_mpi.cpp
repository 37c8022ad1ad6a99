// Lesson 10: lesson 9 across MPI ranks. Run it as `mpirun -n 3 10_jacobi_mpi [DEVICE]`.
#include "jacobi.h"
#include "lesson.h"
#include "plain.h"

#include <mpi.h>

using namespace tutorial;

// A rank has a strip of the plate, and one row more above and below it: the halo. Only the halo,
// the strip's own edges and one number need to pass between the device and the host.
static Function sweep_strip() {
  IRBuilder b("sweep_strip");
  Value rows = b.size_var("rows"), cols = b.size_var("cols"), done = b.scalar("done", i32);
  Buffer halo = b.input("halo", f32, {2, cols}), plates = b.output("plates", f32, {2, rows, cols});
  Buffer edges = b.output("edges", f32, {2, cols}), change = b.output("change", f32, {1});
  b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
    plates(done % 2, 0, x) = halo(0, x);
    plates(done % 2, rows - 1, x) = halo(1, x);
  });
  change[0] = sweep(b, plates, done);
  b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
    edges(0, x) = plates(1 - done % 2, 1, x);
    edges(1, x) = plates(1 - done % 2, rows - 2, x);
  });
  return b.finish();
}

static float *floats(const Tensor &tensor) { return static_cast<float *>(tensor.data()); }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;

  constexpr int height = 4, cols = 23, limit = 1000;
  constexpr float tolerance = 0.1f;
  Device device = device_from(argc, argv);
  Kernel kernel = compile(sweep_strip(), device);
  Stream stream = device.create_stream();
  Tensor plates = Tensor::zeros(f32, {2, height + 2, cols}, device);
  Tensor halo = Tensor::empty(f32, {2, cols}, device), edges = halo.to(device);
  Tensor change = Tensor::empty(f32, {1}, device);

  // MPI works on the host's memory. Where there is no neighbour, the halo keeps the plate's edge.
  Tensor received = Tensor::pinned(f32, {2, cols}, device);
  Tensor sent = Tensor::pinned(f32, {2, cols}, device), most = Tensor::pinned(f32, {1}, device);
  std::fill_n(floats(received), cols, rank == 0 ? 100 : 0);
  std::fill_n(floats(received) + cols, cols, 0);
  auto pass_on = [&](int edge, int to, int from) {
    MPI_Sendrecv(floats(sent) + edge * cols, cols, MPI_FLOAT, to, 0,
                 floats(received) + (1 - edge) * cols, cols, MPI_FLOAT, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  };

  int32_t done = 0;
  do {
    received.copy_to(halo, stream);
    kernel.launch(stream, done, halo, plates, edges, change);
    edges.copy_to(sent, stream);
    change.copy_to(most, stream);
    stream.synchronize();
    pass_on(0, above, below);
    pass_on(1, below, above);
    MPI_Allreduce(MPI_IN_PLACE, floats(most), 1, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
  } while (++done < limit && *floats(most) > tolerance);

  // Each rank solves the whole plate alone, and compares its strip.
  int32_t rows = ranks * height + 2, expected_sweeps = 0;
  std::vector<float> whole = cold_plates(rows, cols), strip = plates.to_vector<float>();
  plain_jacobi(tolerance, limit, whole.data(), rows, cols, &expected_sweeps);
  auto rows_from = [](const std::vector<float> &cells, int first) {
    return std::vector<float>(&cells[first * cols], &cells[(first + height) * cols]);
  };
  expect_same(done, expected_sweeps, "the number of sweeps");
  expect_same(rows_from(strip, done % 2 * (height + 2) + 1),
              rows_from(whole, done % 2 * rows + rank * height + 1), "the temperatures");
  if (rank == 0) std::printf("%d sweeps on %d ranks\n", done, ranks);
  // PRINTS: sweeps on 3 ranks
  MPI_Finalize();
}
