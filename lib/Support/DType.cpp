#include "heddle/Support/DType.h"

#include "Support/Fail.h"

namespace heddle {

std::string to_string(DType type) {
  switch (type) {
#define HEDDLE_DTYPE(name, ...)                                                                    \
  case name: return #name;
#include "heddle/Support/DTypes.def"
  }
  fail({}, int(type), " is not a DType");
}

} // namespace heddle
