file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(gpuinject_analyze STATIC ${sources})
target_link_libraries(gpuinject_analyze PUBLIC gpuinject_schema deps::zlib deps::json deps::cli11)
