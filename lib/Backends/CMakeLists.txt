heddle_layer(Backends USES Analysis Runtime)

# Debian's CMake files for lld would bring in the shared LLVM.
find_library(HEDDLE_LLD_ELF lldELF REQUIRED HINTS ${LLVM_LIBRARY_DIRS})
find_library(HEDDLE_LLD_COMMON lldCommon REQUIRED HINTS ${LLVM_LIBRARY_DIRS})
llvm_map_components_to_libnames(llvm_libraries
  OrcJIT Passes X86CodeGen X86Desc X86Info NVPTXCodeGen NVPTXDesc NVPTXInfo
  AMDGPUCodeGen AMDGPUDesc AMDGPUInfo LTO DTLTO Option)
target_link_libraries(heddle_Backends PUBLIC
  ${HEDDLE_LLD_ELF} ${HEDDLE_LLD_COMMON} ${llvm_libraries} ${SLEEF_LIBRARY})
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

# The vendors' math goes into the library if it is found. Else an empty file stands for it.
find_file(HEDDLE_LIBDEVICE libdevice.10.bc
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME
  PATHS /usr/local/cuda /opt/cuda /usr/lib/nvidia-cuda-toolkit
  PATH_SUFFIXES nvvm/libdevice libdevice)
find_file(HEDDLE_OCML ocml.bc
  HINTS ENV ROCM_PATH
  PATHS /opt/rocm /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}
  PATH_SUFFIXES amdgcn/bitcode)
function(heddle_embed source variable)
  set(path ${${variable}})
  if(NOT path)
    message(STATUS "${variable} was not found; kernels that need it will be refused")
    set(path ${CMAKE_CURRENT_BINARY_DIR}/empty.bc)
    file(CONFIGURE OUTPUT ${path} CONTENT "")
  endif()
  set_source_files_properties(${source} PROPERTIES
    COMPILE_DEFINITIONS ${variable}="${path}" OBJECT_DEPENDS ${path})
endfunction()
heddle_embed(Llvm/Nvptx/Nvptx.cpp HEDDLE_LIBDEVICE)
heddle_embed(Llvm/Amdgpu/Amdgpu.cpp HEDDLE_OCML)
