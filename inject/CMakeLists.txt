file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
include(stacks/stacks.cmake)

add_library(gpuinject SHARED ${sources})
gpuinject_compile_by_folder(gpuinject)
target_link_libraries(gpuinject PRIVATE gpuinject_schema deps::cuda_headers deps::stacks)
target_compile_definitions(gpuinject PRIVATE NVTX_NO_IMPL)

# The program may have its own SQLite and C++ runtime, so ours are linked in and hidden. CUPTI keeps pointers
# to our code for good, so the library is never unloaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(gpuinject PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--gc-sections)
if(NOT GPUINJECT_SANITIZER)
  target_link_options(gpuinject PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
endif()
set_target_properties(gpuinject PROPERTIES LINK_DEPENDS ${exports})
