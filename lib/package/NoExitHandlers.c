// Linked into the compiler's library in place of __cxa_atexit, so that its static objects, and
// LLVM's, are never destroyed. A thread may then go on compiling while the process exits.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
int __wrap___cxa_atexit(void (*destroy)(void *), void *object, void *library) {
  (void)destroy, (void)object, (void)library;
  return 0;
}
