#include "Backends/Llvm/Emit/Atomics.h"

#include "Backends/Llvm/Emit/Arithmetic.h"
#include "Backends/Llvm/Emit/ShortFloats.h"
#include "Backends/Llvm/Gpu.h"
#include "IR/Threads.h"

namespace heddle::codegen {
namespace {

using ir::AtomicOp;
constexpr llvm::AtomicOrdering relaxed = llvm::AtomicOrdering::Monotonic;

/// All values here are integers: the bits in memory.
class AtomicEmitter {
public:
  AtomicEmitter(PartBuilder &builder, AtomicOp op, DType type, llvm::Value *pointer,
                llvm::Value *value, llvm::Value *expected)
      : b_(builder), op_(op), type_(type), encoding_(b_.getIntNTy(bits(type))), align_(bytes(type)),
        pointer_(pointer), value_(encode(value)), expected_(encode(expected)) {
    if (!b_.chip.is_gpu()) return;
    bool is_shared = pointer->getType()->getPointerAddressSpace() == shared_space;
    scope_ = b_.getContext().getOrInsertSyncScopeID(Gpu::of(b_.chip).sync_scope(is_shared));
    add_flushes_ = type == f32 && !is_shared && Gpu::of(b_.chip).atomic_add_flushes();
  }

  llvm::Value *emit_plain() {
    llvm::Value *old = b_.CreateAlignedLoad(encoding_, pointer_, align_);
    if (op_ != AtomicOp::Load) b_.CreateAlignedStore(updated(old), pointer_, align_);
    return old;
  }

  llvm::Value *emit_shared() {
    if (op_ == AtomicOp::Load) return load();
    if (op_ == AtomicOp::Exchange) return modify(Rmw::Xchg, value_);
    // Any byte but 0 is a true boolean, so those cannot be worked on as they are.
    if (op_ == AtomicOp::CompareExchange && type_ != boolean)
      return b_.CreateExtractValue(exchange(expected_, value_), 0);
    if (is_integer(type_) && (op_ == AtomicOp::Add || b_.chip.is_gpu()))
      return modify(integer_operation(), value_);
    if (op_ == AtomicOp::Add && add_flushes_) return add_keeping_subnormals();
    if (op_ == AtomicOp::Add && b_.chip.is_gpu())
      if (llvm::Value *term = is_short_float(type_) ? as_native(b_, type_, value_) : decode(value_))
        return modify(Rmw::FAdd, term);
    return retry_until_stored();
  }

private:
  using Rmw = llvm::AtomicRMWInst;

  Rmw::BinOp integer_operation() const {
    switch (op_) {
    case AtomicOp::Min: return is_signed(type_) ? Rmw::Min : Rmw::UMin;
    case AtomicOp::Max: return is_signed(type_) ? Rmw::Max : Rmw::UMax;
    case AtomicOp::And: return Rmw::And;
    case AtomicOp::Or: return Rmw::Or;
    case AtomicOp::Xor: return Rmw::Xor;
    default: return Rmw::Add;
    }
  }

  /// A term of at least 2^-100 swallows any subnormal, and cannot cancel to one.
  llvm::Value *add_keeping_subnormals() {
    llvm::Value *term = decode(value_);
    llvm::Value *is_large = b_.CreateFCmpUGE(b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, term),
                                             llvm::ConstantFP::get(term->getType(), 0x1p-100));
    return b_.choose(
        is_large, [&] { return VectorParts{modify(Rmw::FAdd, term)}; },
        [&] { return VectorParts{retry_until_stored()}; }, true)[0];
  }

  llvm::Value *modify(Rmw::BinOp op, llvm::Value *operand) {
    return encode(b_.CreateAtomicRMW(op, pointer_, operand, align_, relaxed, scope_));
  }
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
    return encode(is_float(type_) ? emit_float_op(b_, op, type_, operands)
                                  : emit_integer_op(b_, op, type_, operands, {}));
  }

  llvm::Value *load() {
    llvm::LoadInst *load = b_.CreateAlignedLoad(encoding_, pointer_, align_);
    load->setAtomic(relaxed, scope_);
    return load;
  }

  llvm::Value *exchange(llvm::Value *from, llvm::Value *to) {
    return b_.CreateAtomicCmpXchg(pointer_, from, to, align_, relaxed, relaxed, scope_);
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

  PartBuilder &b_;
  AtomicOp op_;
  DType type_;
  llvm::Type *encoding_;
  llvm::Align align_;
  llvm::Value *pointer_, *value_, *expected_;
  llvm::SyncScope::ID scope_ = llvm::SyncScope::System;
  bool add_flushes_ = false;
};

} // namespace

llvm::Value *emit_atomic(PartBuilder &b, AtomicOp op, const ArrayView &array, llvm::Value *pointer,
                         llvm::Value *value, llvm::Value *expected) {
  AtomicEmitter emitter(b, op, array.element, pointer, value, expected);
  return b.CreateBitCast(array.is_private ? emitter.emit_plain() : emitter.emit_shared(),
                         b.stored_type_of(array.element));
}

} // namespace heddle::codegen
