#include "CodeGen/Atomics.h"

#include "CodeGen/Arithmetic.h"
#include "IR/Threads.h"

namespace heddle::codegen {
namespace {

using ir::AtomicOp;
constexpr llvm::AtomicOrdering relaxed = llvm::AtomicOrdering::Monotonic;

/// All values here are integers: the bits in memory.
class AtomicEmitter {
public:
  AtomicEmitter(PieceBuilder &builder, AtomicOp op, DType type, llvm::Value *pointer,
                llvm::Value *value, llvm::Value *expected)
      : b_(builder), op_(op), type_(type), encoding_(b_.getIntNTy(bits(type))), align_(bytes(type)),
        pointer_(pointer), value_(encode(value)), expected_(encode(expected)) {}

  llvm::Value *emit_plain() {
    llvm::Value *old = b_.CreateAlignedLoad(encoding_, pointer_, align_);
    if (op_ != AtomicOp::Load) b_.CreateAlignedStore(updated(old), pointer_, align_);
    return old;
  }

  llvm::Value *emit_shared() {
    using Rmw = llvm::AtomicRMWInst;
    auto rmw = [&](Rmw::BinOp op) {
      return b_.CreateAtomicRMW(op, pointer_, value_, align_, relaxed);
    };
    if (op_ == AtomicOp::Load) return load();
    if (op_ == AtomicOp::Exchange) return rmw(Rmw::Xchg);
    // Any byte but 0 is a true boolean, so those cannot be worked on as they are.
    if (op_ == AtomicOp::CompareExchange && type_ != boolean)
      return b_.CreateExtractValue(exchange(expected_, value_), 0);
    if (op_ == AtomicOp::Add && is_integer(type_)) return rmw(Rmw::Add);
    return retry_until_stored();
  }

private:
  llvm::Value *encode(llvm::Value *value) {
    return value ? b_.CreateZExtOrBitCast(value, encoding_) : nullptr;
  }
  llvm::Value *decode(llvm::Value *value) {
    return type_ == boolean ? b_.CreateIsNotNull(value)
                            : b_.CreateBitCast(value, b_.type_of(type_));
  }

  llvm::Value *updated(llvm::Value *old) {
    if (op_ == AtomicOp::Exchange) return value_;
    llvm::Value *held = decode(old);
    if (op_ == AtomicOp::CompareExchange)
      return b_.CreateSelect(b_.CreateICmpEQ(encode(held), expected_), value_, old);
    ir::Op op = ir::combiner_of(op_);
    llvm::Value *operands[] = {held, decode(value_)};
    return encode(is_float(type_) ? emit_float_op(b_, op, operands, {})
                                  : emit_integer_op(b_, op, type_, operands, {}));
  }

  llvm::Value *load() {
    llvm::LoadInst *load = b_.CreateAlignedLoad(encoding_, pointer_, align_);
    load->setAtomic(relaxed);
    return load;
  }

  llvm::Value *exchange(llvm::Value *from, llvm::Value *to) {
    return b_.CreateAtomicCmpXchg(pointer_, from, to, align_, relaxed, relaxed);
  }

  /// An update that changes nothing, as most minima do, leaves the cache line shared.
  llvm::Value *retry_until_stored() {
    llvm::BasicBlock *retry = b_.make_block("retry"), *attempt = b_.make_block("attempt");
    llvm::BasicBlock *done = b_.make_block("stored");
    b_.CreateBr(retry);
    b_.continue_in(retry);
    llvm::Value *old = load(), *next = updated(old);
    b_.CreateCondBr(b_.CreateICmpEQ(old, next), done, attempt);
    b_.continue_in(attempt);
    b_.CreateCondBr(b_.CreateExtractValue(exchange(old, next), 1), done, retry);
    b_.continue_in(done);
    return old;
  }

  PieceBuilder &b_;
  AtomicOp op_;
  DType type_;
  llvm::Type *encoding_;
  llvm::Align align_;
  llvm::Value *pointer_, *value_, *expected_;
};

} // namespace

llvm::Value *emit_atomic(PieceBuilder &b, AtomicOp op, const Array &array, llvm::Value *pointer,
                         llvm::Value *value, llvm::Value *expected) {
  AtomicEmitter emitter(b, op, array.element, pointer, value, expected);
  return b.CreateBitCast(array.is_private ? emitter.emit_plain() : emitter.emit_shared(),
                         b.stored_type_of(array.element));
}

} // namespace heddle::codegen
