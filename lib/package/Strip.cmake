# CPack runs this on what it is about to pack. gdb finds a kernel's code by the two symbols that
# stay.
file(GLOB_RECURSE files ${CPACK_TEMPORARY_DIRECTORY}/*)
list(FILTER files INCLUDE REGEX "/bin/[^/]+$|\\.so[.0-9]*$")
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CPACK_HEDDLE_STRIP}
  --keep-symbol=__jit_debug_descriptor --keep-symbol=__jit_debug_register_code ${files})
