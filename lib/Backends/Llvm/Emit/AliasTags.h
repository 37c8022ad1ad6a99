#pragma once

#include <llvm/IR/MDBuilder.h>

namespace heddle::codegen {

/// A TBAA tag. Accesses whose tags have different names never overlap, and this is the cheapest way
/// to tell LLVM so.
inline llvm::MDNode *alias_tag(llvm::LLVMContext &context, llvm::StringRef name) {
  llvm::MDBuilder metadata(context);
  llvm::MDNode *type = metadata.createTBAAScalarTypeNode(name, metadata.createTBAARoot("arrays"));
  return metadata.createTBAAStructTagNode(type, type, 0);
}

} // namespace heddle::codegen
