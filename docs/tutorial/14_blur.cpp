// Lesson 14: bytes in, bytes out. Run it as `14_blur [DEVICE [FILE.png]]`. The kernel is in blur.h.
#include "blur.h"
#include "lesson.h"
#include "plain.h"

#include <png.h>

using namespace tutorial;

int main(int argc, char **argv) {
  Device device = device_from(argc, argv);
  const char *path = argc > 2 ? argv[2] : "blur.png";

  // Rings that narrow towards a corner, where the blur turns them grey.
  constexpr int rows = 100, cols = 150;
  std::vector<uint8_t> rings(rows * cols), expected(rows * cols);
  for (int y = 0; y < rows; ++y)
    for (int x = 0; x < cols; ++x) rings[y * cols + x] = (x * x + y * y) / 400 % 2 * 255;

  Tensor result = Tensor::empty(u8, {rows, cols}, device);
  compile(blur(), device)(Tensor::from(rings, {rows, cols}, device), result);
  std::vector<uint8_t> blurred = result.to_vector<uint8_t>();
  plain_blur(rings.data(), expected.data(), rows, cols);
  expect_same(blurred, expected, "the pixels");

  // The picture has the rings above, and their blur below.
  rings.insert(rings.end(), blurred.begin(), blurred.end());
  png_image picture{
      .version = PNG_IMAGE_VERSION, .width = cols, .height = 2 * rows, .format = PNG_FORMAT_GRAY};
  if (!png_image_write_to_file(&picture, path, 0, rings.data(), 0, nullptr)) {
    std::fprintf(stderr, "cannot write %s: %s\n", path, picture.message);
    return 1;
  }
  std::printf("wrote %s\n", path);
  // PRINTS: wrote {{.*}}.png
}
