// From an image to host code. ORC's C interface is enough here, and far quicker to compile.
#include "StandIn/Port.h"
#include "StandIn/Refusal.h"
#include "heddle/Support/Float16.h"

#include <llvm-c/LLJIT.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>

#include <elf.h>

namespace stand_in {
namespace {

/// A driver is not told the size: PTX ends with a NUL, and a code object with its section table.
llvm::StringRef bytes_of(const void *image, const Model &model) {
  const auto *start = static_cast<const char *>(image);
  if (model.is_nvidia()) return start;
  require(std::strncmp(start, ELFMAG, SELFMAG) == 0, Status::InvalidImage, "this is no ELF file");
  Elf64_Ehdr header;
  std::memcpy(&header, start, sizeof header);
  require(header.e_type == ET_DYN && header.e_machine == EM_AMDGPU, Status::InvalidImage,
          "this is no linked AMD code object");
  return {start, header.e_shoff + header.e_shnum * header.e_shentsize};
}

/// PTX runs on later chips too. A code object runs only on its own.
void check_chip(llvm::StringRef image, const Model &model) {
  llvm::StringRef named =
      image.split(model.is_nvidia() ? ".target " : "amdgcn-amd-amdhsa--")
          .second.take_while([](char c) { return std::islower(c) || std::isdigit(c) || c == '_'; });
  require(!named.empty(), Status::InvalidImage, "the image names no chip");
  auto age = [](std::string_view name) { return std::pair(name.size(), name); };
  require(model.is_nvidia() ? age(named) <= age(model.name) : age(named) == age(model.name),
          Status::NoBinaryForGpu, "an image for ", named.str(), " on ", model.name);
}

/// The name that the files of its compile start with.
std::string find_stem(llvm::StringRef image) {
  const char *folder = std::getenv("HEDDLE_DUMP");
  require(folder, Status::InvalidImage, "HEDDLE_DUMP must name a folder, to hold the image's IR");
  std::error_code error;
  for (llvm::sys::fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    llvm::StringRef path = file->path();
    uint64_t size = 0;
    if (!path.ends_with(".image") || llvm::sys::fs::file_size(path, size) || size != image.size())
      continue;
    if (auto bytes = llvm::MemoryBuffer::getFile(path); bytes && (*bytes)->getBuffer() == image)
      return path.drop_back(std::strlen(".image")).str();
  }
  refuse(Status::InvalidImage, "no file in ", folder, " holds this image");
}

/// As NVIDIA's driver would. ptxas prints its own complaints.
void assemble(const std::string &path, const Model &model) {
  const char *ptxas = std::getenv("HEDDLE_STAND_IN_PTXAS");
  if (!ptxas || !*ptxas) return;
  int status =
      llvm::sys::ExecuteAndWait(ptxas, {ptxas, "-arch", model.name, "-o", "/dev/null", path});
  require(status == 0, Status::InvalidImage, ptxas, " failed on ", path);
}

void check(LLVMErrorRef error) {
  if (!error) return;
  std::unique_ptr<char, void (*)(char *)> text(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
  refuse(Status::InvalidImage, text.get());
}

/// LLVM calls this, and libgcc 12 lacks it. The result is the low half of a float's register.
float to_bf16(float x) { return std::bit_cast<float>(uint32_t(heddle::bfloat16(x).bits)); }

LLVMOrcLLJITRef make_jit() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  // Later chips have conversions to bf16 that flush subnormals.
  const char *cpu = __builtin_cpu_supports("x86-64-v3") ? "x86-64-v3" : "x86-64";
  LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
      builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(LLVMCreateTargetMachine(
                   LLVMGetTargetFromName("x86-64"), "x86_64-unknown-linux-gnu", cpu, "",
                   LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelSmall)));
  LLVMOrcLLJITRef jit = nullptr;
  check(LLVMOrcCreateLLJIT(&jit, builder));
  LLVMOrcCSymbolMapPair helper = {
      LLVMOrcLLJITMangleAndIntern(jit, "__truncsfbf2"),
      {reinterpret_cast<uint64_t>(to_bf16), {LLVMJITSymbolGenericFlagsExported, 0}}};
  check(
      LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit), LLVMOrcAbsoluteSymbols(&helper, 1)));
  return jit;
}

} // namespace

Program load_program(const void *image, const Model &model) {
  require(image, Status::InvalidValue, "the image is null");
  llvm::StringRef bytes = bytes_of(image, model);
  check_chip(bytes, model);
  std::string stem = find_stem(bytes), path = stem + ".device.ll";
  if (model.is_nvidia()) assemble(stem + ".image", model);

  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyFile(path, problem, *context);
  require(module != nullptr, Status::InvalidImage, path, ": ", problem.getMessage().str());

  static LLVMOrcLLJITRef jit = make_jit();
  static uint64_t programs = 0;
  std::string prefix = concat("entry.", programs++, '.');
  Program program{port_to_host(*module, prefix)};
  module->setTargetTriple(llvm::Triple(LLVMOrcLLJITGetTripleString(jit)));
  module->setDataLayout(LLVMOrcLLJITGetDataLayoutStr(jit));

  LLVMOrcResourceTrackerRef tracker =
      LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
  program.code = {tracker, [](LLVMOrcResourceTrackerRef dropped) {
                    LLVMConsumeError(LLVMOrcResourceTrackerRemove(dropped));
                    LLVMOrcReleaseResourceTracker(dropped);
                  }};
  LLVMOrcThreadSafeContextRef owner =
      LLVMOrcCreateNewThreadSafeContextFromLLVMContext(llvm::wrap(context.release()));
  LLVMOrcThreadSafeModuleRef owned =
      LLVMOrcCreateNewThreadSafeModule(llvm::wrap(module.release()), owner);
  LLVMOrcDisposeThreadSafeContext(owner);
  check(LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker, owned));
  for (size_t k = 0; Kernel &kernel : program.kernels) {
    LLVMOrcExecutorAddress address = 0;
    check(LLVMOrcLLJITLookup(jit, &address, concat(prefix, k++).c_str()));
    kernel.entry = reinterpret_cast<decltype(kernel.entry)>(address);
  }
  return program;
}

} // namespace stand_in
