#include "Support/MemoryFile.h"

#include "Support/DeferThreadExit.h"
#include "Support/Fail.h"

#include <sys/mman.h>
#include <system_error>
#include <unistd.h>

namespace heddle::detail {

MemoryFile::MemoryFile(std::string_view bytes) : number_(memfd_create("heddle", MFD_CLOEXEC)) {
  errno = number_ < 0 ? errno : ENOSPC; // A short write sets none.
  if (number_ >= 0 && write(number_, bytes.data(), bytes.size()) == std::ssize(bytes)) return;
  int cause = errno;
  if (number_ >= 0) close(number_);
  fail({}, "cannot make a file in memory: ", std::generic_category().message(cause));
}

MemoryFile::~MemoryFile() {
  DeferThreadExit deferred;
  close(number_);
}

} // namespace heddle::detail
