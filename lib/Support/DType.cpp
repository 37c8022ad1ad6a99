#include "heddle/Support/DType.h"

#include "Support/Fail.h"

namespace heddle {

std::string to_string(DType type) {
  switch (type) {
  case boolean: return "boolean";
  case i8: return "i8";
  case i16: return "i16";
  case i32: return "i32";
  case i64: return "i64";
  case u8: return "u8";
  case u16: return "u16";
  case u32: return "u32";
  case u64: return "u64";
  case f16: return "f16";
  case bf16: return "bf16";
  case f32: return "f32";
  case f64: return "f64";
  }
  fail({}, int(type), " is not a DType");
}

} // namespace heddle
