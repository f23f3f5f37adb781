file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/cli/main.cpp)
file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.sql *.html *.css *.js)
list(APPEND resources python/gpuinject/_dask.py)

# Each file in commands/ is one command.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/commands commands/*.cpp)
list(TRANSFORM commands REPLACE "(.+)\\.cpp" "GPUINJECT_COMMAND(\\1)\n")
list(JOIN commands "" commands)
file(CONFIGURE OUTPUT command_list.inc CONTENT "${commands}")

add_library(gpuinject_analyze STATIC ${sources})
gpuinject_embed(gpuinject_analyze analyzer_files ${resources})
target_include_directories(gpuinject_analyze PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpuinject_analyze PUBLIC gpuinject_schema deps::zlib deps::json deps::cli11)

# These run once a command, so their build time matters more than their speed.
file(GLOB cold_sources CONFIGURE_DEPENDS cli/*.cpp commands/*.cpp)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -O1)

add_executable(gpuanalyze cli/main.cpp)
target_link_libraries(gpuanalyze PRIVATE gpuinject_analyze)
target_link_options(gpuanalyze PRIVATE -static-libstdc++ -static-libgcc)
