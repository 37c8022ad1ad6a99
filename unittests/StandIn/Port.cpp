#include "StandIn/Port.h"

#include "StandIn/Grid.h"
#include "StandIn/Intrinsics.h"
#include "StandIn/Refusal.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <map>

namespace stand_in {
namespace {

using llvm::dyn_cast;
using llvm::isa;

enum AddressSpace { Generic = 0, Global = 1, Shared = 3 };

bool is_kernel(const llvm::Function &function) {
  return function.getCallingConv() == llvm::CallingConv::PTX_Kernel ||
         function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL;
}

llvm::Constant *constant_pointer(uint64_t address, llvm::Type *type) {
  llvm::Type *integer = llvm::Type::getInt64Ty(type->getContext());
  return llvm::ConstantExpr::getIntToPtr(llvm::ConstantInt::get(integer, address), type);
}

/// An attribute such as "128,2". The numbers that it leaves out are 1.
std::optional<Dim3> numbers_of(const llvm::Function &function, llvm::StringRef attribute) {
  if (!function.hasFnAttribute(attribute)) return std::nullopt;
  Dim3 numbers = {1, 1, 1};
  llvm::StringRef text = function.getFnAttribute(attribute).getValueAsString();
  for (uint32_t &number : numbers)
    if (!text.consumeInteger(10, number)) text.consume_front(",");
  return numbers;
}

Kernel describe(const llvm::Function &function) {
  Kernel kernel{.name = function.getName().str()};
  for (const llvm::Argument &parameter : function.args()) {
    uint64_t size = function.getDataLayout().getTypeStoreSize(parameter.getType());
    require(size <= 8 && !parameter.hasPointeeInMemoryValueAttr(), Status::InvalidImage,
            "there is no stand-in for an aggregate parameter");
    kernel.parameter_bytes.push_back(size);
  }
  if (auto most = numbers_of(function, "nvvm.maxntid")) kernel.max_threads = volume(*most);
  if (auto range = numbers_of(function, "amdgpu-flat-work-group-size")) {
    kernel.least_threads = (*range)[0];
    kernel.max_threads = (*range)[1];
  }
  kernel.required_block = numbers_of(function, "nvvm.reqntid");
  if (const llvm::MDNode *node = function.getMetadata("reqd_work_group_size"))
    for (int axis = 0; uint32_t &extent : kernel.required_block.emplace())
      extent = llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(axis++))->getZExtValue();
  return kernel;
}

class Porter {
public:
  explicit Porter(llvm::Module &module) : module_(module), b_(module.getContext()) {}

  std::vector<Kernel> run(const std::string &entry_prefix) {
    for (llvm::Function &function : module_)
      if (is_kernel(function)) {
        functions_.push_back(&function);
        kernels_.push_back(describe(function));
      }
    for (auto [function, kernel] : llvm::zip_equal(functions_, kernels_))
      note_caller(*function, kernel);
    place_shared_arrays();

    for (llvm::Function &function : module_) {
      if (function.isDeclaration()) continue;
      std::vector<llvm::Instruction *> body;
      for (llvm::Instruction &instruction : instructions(function)) body.push_back(&instruction);
      for (llvm::Instruction *instruction : body) port(*instruction);
      function.setCallingConv(llvm::CallingConv::C);
      function.setAttributes({});
    }
    for (llvm::GlobalObject &object : module_.global_objects()) {
      if (object.isDeclaration() || object.hasAppendingLinkage()) continue;
      object.setComdat(nullptr);
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
    for (size_t k = 0; k < kernels_.size(); ++k) add_entry(*functions_[k], concat(entry_prefix, k));
    return kernels_;
  }

private:
  using Callers = llvm::SmallSetVector<Kernel *, 1>;

  /// The kernels that may run it.
  llvm::iterator_range<llvm::pointee_iterator<Callers::iterator>>
  kernels_of(const llvm::Instruction &instruction) {
    return llvm::make_pointee_range(callers_[instruction.getFunction()]);
  }

  void note_caller(const llvm::Function &function, Kernel &kernel) {
    if (!callers_[&function].insert(&kernel)) return;
    for (const llvm::Instruction &each : instructions(function))
      if (const auto *call = dyn_cast<llvm::CallInst>(&each); call && call->getCalledFunction())
        note_caller(*call->getCalledFunction(), kernel);
  }

  void place_shared_arrays() {
    for (Kernel &kernel : kernels_) kernel.shared_arrays.resize(dynamic_window + 1);
    uint64_t last_window = dynamic_window;
    for (llvm::GlobalVariable &array : llvm::make_early_inc_range(module_.globals())) {
      if (array.getAddressSpace() != Shared) continue;
      uint64_t window = array.isDeclaration() ? dynamic_window : ++last_window;
      llvm::convertUsersOfConstantsToInstructions(&array);
      for (llvm::User *user : array.users())
        if (auto *instruction = dyn_cast<llvm::Instruction>(user))
          for (Kernel &kernel : kernels_of(*instruction)) {
            kernel.shared_arrays.resize(last_window + 1);
            kernel.shared_arrays[window] = layout().getTypeAllocSize(array.getValueType());
          }
      array.replaceAllUsesWith(constant_pointer(window << window_bits, array.getType()));
      array.eraseFromParent();
    }
    for (Kernel &kernel : kernels_)
      for (uint64_t size : kernel.shared_arrays) kernel.static_shared_bytes += size;
  }

  /// NVIDIA's `atom.global.add.f32` takes a subnormal operand or result for a zero.
  void lower_flushing_add(llvm::AtomicRMWInst &add) {
    b_.SetInsertPoint(&add);
    auto flushed = [&](llvm::Value *x) {
      llvm::Value *zero = b_.CreateCopySign(llvm::ConstantFP::get(x->getType(), 0), x);
      return b_.CreateSelect(b_.createIsFPClass(x, llvm::fcSubnormal), zero, x);
    };
    llvm::Value *old = b_.CreateLoad(add.getType(), add.getPointerOperand());
    llvm::Value *left = flushed(old), *right = flushed(add.getValOperand());
    b_.CreateStore(flushed(b_.CreateFAdd(left, right)), add.getPointerOperand());
    add.replaceAllUsesWith(old);
    add.eraseFromParent();
  }

  void port(llvm::Instruction &instruction) {
    b_.SetInsertPoint(&instruction);
    // Threads take turns only where they yield, so nothing needs to be atomic.
    if (auto *load = dyn_cast<llvm::LoadInst>(&instruction)) {
      translate(*load, load->getType());
      load->setAtomic(llvm::AtomicOrdering::NotAtomic);
    } else if (auto *store = dyn_cast<llvm::StoreInst>(&instruction)) {
      translate(*store, store->getValueOperand()->getType());
      store->setAtomic(llvm::AtomicOrdering::NotAtomic);
    } else if (auto *update = dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
      bool flushes = module_.getTargetTriple().isNVPTX() && update->getType()->isFloatTy() &&
                     update->getPointerAddressSpace() != Shared;
      translate(*update, update->getType());
      if (flushes)
        lower_flushing_add(*update);
      else
        llvm::lowerAtomicRMWInst(update);
    } else if (auto *exchange = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
      // Others get in between the read and the exchange, so that it sometimes fails.
      call_host(this_thread::pause, b_.getVoidTy(), {});
      for (Kernel &kernel : kernels_of(instruction)) kernel.yields = true;
      translate(*exchange, exchange->getCompareOperand()->getType());
      llvm::lowerAtomicCmpXchgInst(exchange);
    } else if (isa<llvm::FenceInst, llvm::LifetimeIntrinsic>(instruction)) {
      instruction.eraseFromParent();
    } else if (auto *array = dyn_cast<llvm::AllocaInst>(&instruction)) {
      uint64_t size = array->getAllocationSize(layout()).value_or(llvm::TypeSize::getZero());
      for (Kernel &kernel : kernels_of(instruction)) kernel.local_bytes += size;
      b_.SetInsertPoint(array->getNextNode());
      b_.CreateMemSet(b_.CreateAddrSpaceCast(array, b_.getPtrTy()), b_.getInt8(poison), size, {});
    } else if (isa<llvm::BitCastInst>(instruction) &&
               instruction.getOperand(0)->getType()->isBFloatTy()) {
      // The x86 back end takes the sign of a rounded bfloat for 0, unless it is hidden.
      b_.SetInsertPoint(instruction.getNextNode());
      auto *hidden =
          call_host(+[](uint16_t bits) { return bits; }, instruction.getType(), {&instruction});
      instruction.replaceUsesWithIf(hidden,
                                    [&](llvm::Use &use) { return use.getUser() != hidden; });
    } else if (auto *bulk = dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      port_bulk(*bulk);
    } else if (auto *call = dyn_cast<llvm::CallInst>(&instruction)) {
      port_call(*call);
    }
  }

  void port_bulk(llvm::MemIntrinsic &bulk) {
    llvm::Value *size = b_.CreateZExt(bulk.getLength(), b_.getInt64Ty());
    llvm::Value *to = translated(bulk.getRawDest(), size, bulk.getDestAlign().valueOrOne());
    if (auto *copy = dyn_cast<llvm::MemTransferInst>(&bulk)) {
      llvm::Align alignment = copy->getSourceAlign().valueOrOne();
      b_.CreateMemMove(to, {}, translated(copy->getRawSource(), size, alignment), {}, size);
    } else {
      b_.CreateMemSet(to, llvm::cast<llvm::MemSetInst>(bulk).getValue(), size, {});
    }
    bulk.eraseFromParent();
  }

  void port_call(llvm::CallInst &call) {
    llvm::Function *callee = call.getCalledFunction();
    auto *assembly = dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
    require(callee || assembly, Status::InvalidImage, "there is no stand-in for an indirect call");
    // Empty assembly only hides a value from LLVM.
    if (assembly && assembly->getAsmString().empty()) {
      call.replaceAllUsesWith(call.getArgOperand(0));
      call.eraseFromParent();
      return;
    }
    llvm::StringRef name = assembly ? assembly->getAsmString() : callee->getName(), rest = name;
    const Intrinsic *intrinsic =
        assembly || rest.consume_front("llvm.") ? find_intrinsic(rest) : nullptr;
    if (intrinsic) {
      call.setCalledOperand(
          constant_pointer(reinterpret_cast<uint64_t>(intrinsic->function), b_.getPtrTy()));
      for (Kernel &kernel : kernels_of(call)) kernel.yields |= intrinsic->yields;
    } else if (assembly || callee->isDeclaration()) {
      bool is_portable =
          callee && callee->getIntrinsicID() && !callee->isTargetIntrinsic() &&
          (callee->doesNotAccessMemory() || callee->onlyAccessesInaccessibleMemory());
      require(is_portable, Status::InvalidImage, "there is no stand-in for ", name.str());
      return;
    }
    call.setCallingConv(llvm::CallingConv::C);
    call.setAttributes({});
    call.setTailCall(false);
  }

  template <class Access> void translate(Access &access, llvm::Type *type) {
    llvm::Value *size = b_.getInt64(layout().getTypeStoreSize(type));
    access.setOperand(Access::getPointerOperandIndex(),
                      translated(access.getPointerOperand(), size, access.getAlign()));
    access.setAlignment(llvm::Align(1));
  }

  llvm::Value *translated(llvm::Value *pointer, llvm::Value *size, llvm::Align alignment) {
    unsigned space = pointer->getType()->getPointerAddressSpace();
    llvm::SmallVector<const llvm::Value *> objects;
    llvm::getUnderlyingObjects(pointer, objects);
    bool is_hosts = llvm::all_of(objects, llvm::IsaPred<llvm::AllocaInst, llvm::GlobalVariable>);
    if (is_hosts || (space != Generic && space != Global && space != Shared))
      return b_.CreateAddrSpaceCast(pointer, b_.getPtrTy());
    auto *find = space == Global   ? this_thread::find_global
                 : space == Shared ? this_thread::find_shared
                                   : this_thread::find_generic;
    return call_host(find, b_.getPtrTy(), {pointer, size, b_.getInt64(alignment.value())});
  }

  template <class Function>
  llvm::Value *call_host(Function *function, llvm::Type *result,
                         llvm::ArrayRef<llvm::Value *> operands) {
    auto types = llvm::map_to_vector(operands, [](llvm::Value *x) { return x->getType(); });
    return b_.CreateCall(llvm::FunctionType::get(result, types, false),
                         constant_pointer(reinterpret_cast<uint64_t>(function), b_.getPtrTy()),
                         operands);
  }

  void add_entry(llvm::Function &kernel, const std::string &name) {
    auto *entry =
        llvm::Function::Create(llvm::FunctionType::get(b_.getVoidTy(), {b_.getPtrTy()}, false),
                               llvm::GlobalValue::ExternalLinkage, name, module_);
    b_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", entry));
    std::vector<llvm::Value *> arguments;
    for (const llvm::Argument &parameter : kernel.args())
      arguments.push_back(b_.CreateLoad(
          parameter.getType(),
          b_.CreateConstGEP1_64(b_.getInt64Ty(), entry->getArg(0), parameter.getArgNo())));
    b_.CreateCall(&kernel, arguments);
    b_.CreateRetVoid();
  }

  const llvm::DataLayout &layout() const { return module_.getDataLayout(); }

  llvm::Module &module_;
  llvm::IRBuilder<> b_;
  std::vector<llvm::Function *> functions_;
  std::vector<Kernel> kernels_;
  std::map<const llvm::Function *, Callers> callers_;
};

} // namespace

std::vector<Kernel> port_to_host(llvm::Module &module, const std::string &entry_prefix) {
  return Porter(module).run(entry_prefix);
}

} // namespace stand_in
