#pragma once

/// Marks what the shared libraries export. Everything else, LLVM included, is hidden.
#define HEDDLE_API __attribute__((visibility("default")))
