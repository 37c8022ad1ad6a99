#pragma once

/// Declares `name()`, which gives the bytes that the file had when Heddle was built.
#define HEDDLE_EMBED(name, path)                                                                   \
  asm(".pushsection .rodata\n.balign 16\n" #name "_begin: .incbin \"" path "\"\n" #name            \
      "_end:\n.popsection");                                                                       \
  extern "C" [[gnu::visibility("hidden")]] const char name##_begin[], name##_end[];                \
  static llvm::StringRef name() { return {name##_begin, size_t(name##_end - name##_begin)}; }
