heddle_layer(Runtime USES Target)
target_link_libraries(heddle_Runtime PUBLIC TBB::tbb ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(heddle_Runtime SYSTEM PUBLIC ${DLPACK_INCLUDE_DIR})
