heddle_layer(Backends USES Runtime Transforms)

# Debian's CMake files for lld would bring in the shared LLVM.
find_library(HEDDLE_LLD_ELF lldELF REQUIRED HINTS ${LLVM_LIBRARY_DIRS})
find_library(HEDDLE_LLD_COMMON lldCommon REQUIRED HINTS ${LLVM_LIBRARY_DIRS})
llvm_map_components_to_libnames(llvm_libraries
  OrcJIT Passes X86CodeGen X86Desc X86Info NVPTXCodeGen NVPTXDesc NVPTXInfo
  AMDGPUCodeGen AMDGPUDesc AMDGPUInfo LTO DTLTO Option)
target_link_libraries(heddle_Backends PUBLIC
  ${HEDDLE_LLD_ELF} ${HEDDLE_LLD_COMMON} ${llvm_libraries} ${SLEEF_LIBRARY})
# Toolchain/Lld.cpp says why lld must not reach llvm::cl::ResetAllOptionOccurrences.
target_link_options(heddle_Backends PUBLIC LINKER:--wrap=_ZN4llvm2cl25ResetAllOptionOccurrencesEv)
target_include_directories(heddle_Backends SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

# lld registers every back end and assembler, for bitcode that we never give it. Empty functions
# keep out the 45 MB that we have no use for.
set(unused_targets ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused_targets X86 NVPTX AMDGPU)
set(unused_parts X86AsmParser AMDGPUAsmParser)
foreach(part Target TargetInfo TargetMC AsmPrinter AsmParser)
  list(TRANSFORM unused_targets APPEND ${part} OUTPUT_VARIABLE names)
  list(APPEND unused_parts ${names})
endforeach()
list(TRANSFORM unused_parts REPLACE ".+" "void LLVMInitialize\\0(void) {} // NOLINT\n")
string(JOIN "" empty_functions ${unused_parts})
file(CONFIGURE OUTPUT UnusedTargets.c CONTENT "${empty_functions}")
target_sources(heddle_Backends PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/UnusedTargets.c)

# The library embeds the vendors' math functions. An empty file stands for one that is missing, and
# kernels that need it are then refused.
find_file(HEDDLE_LIBDEVICE libdevice.10.bc
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME
  PATHS /usr/local/cuda /opt/cuda /usr/lib/nvidia-cuda-toolkit
  PATH_SUFFIXES nvvm/libdevice libdevice)
find_file(HEDDLE_OCML ocml.bc
  HINTS ENV ROCM_PATH
  PATHS /opt/rocm /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}
  PATH_SUFFIXES amdgcn/bitcode)
function(heddle_embed source variable what)
  set(path "${${variable}}")
  if(path MATCHES "-NOTFOUND$")
    set(severity WARNING)
    if("$ENV{HEDDLE_CI}")
      set(severity FATAL_ERROR)
    endif()
    message(${severity} "${what} was not found, so this build will refuse kernels that call math "
      "functions on those GPUs. Set ${variable} to its path, or to nothing to go without it.")
  endif()
  if(NOT path)
    set(path ${CMAKE_CURRENT_BINARY_DIR}/empty.bc)
    file(CONFIGURE OUTPUT ${path} CONTENT "")
  endif()
  set_source_files_properties(${source} PROPERTIES
    COMPILE_DEFINITIONS ${variable}="${path}" OBJECT_DEPENDS ${path})
endfunction()
heddle_embed(Llvm/Nvptx/Nvptx.cpp HEDDLE_LIBDEVICE "NVIDIA's libdevice.10.bc")
heddle_embed(Llvm/Amdgpu/Amdgpu.cpp HEDDLE_OCML "AMD's ocml.bc")
