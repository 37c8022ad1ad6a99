// The least that a JIT on LLVM can do: take IR that is vectorised already, tidy it and link it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace heddle::bench {

class BareOrc {
public:
  /// `chip` is LLVM's name for one, or "native".
  explicit BareOrc(const std::string &chip);
  ~BareOrc();

  /// Compiles a module, gives `use` the address of its function `kernel`, and frees the code.
  void compile(const std::string &llvm_ir, const std::function<void(void *)> &use) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

// The kernels of Kernels.h in LLVM IR, on one thread, for registers of `lanes` floats.
using BareAdd = void(const float *a, const float *b, float *c, int64_t n);
using BareEscapeTime = void(float c_re, float c_im, int32_t *steps, int32_t rows, int32_t cols);
std::string bare_add(int lanes);
std::string bare_escape_time(int lanes);

} // namespace heddle::bench
