// All of Heddle's public API.
#pragma once

#include "heddle/Builder/IRBuilder.h"
#include "heddle/Compiler/Compile.h"
#include "heddle/IR/Function.h"
#include "heddle/Runtime/Kernel.h"
#include "heddle/Support/DType.h"
#include "heddle/Support/Error.h"
#include "heddle/Support/Layout.h"
#include "heddle/Support/Target.h"
