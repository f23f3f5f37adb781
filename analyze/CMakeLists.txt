# Each folder is one library, which uses only those before it.
set(layers base sources model analysis reports render launch cli)

file(GLOB_RECURSE checked CONFIGURE_DEPENDS *.cpp *.h *.inc)
string(REPLACE ";" "," order "${layers}")
add_custom_command(OUTPUT layers.checked
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -DLAYERS=${order} -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake
  COMMAND ${CMAKE_COMMAND} -E touch layers.checked
  DEPENDS ${checked}
  VERBATIM)
add_custom_target(analyze_layers DEPENDS layers.checked)

set(below gpuinject_schema deps::zlib deps::json)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_library(analyze_${layer} STATIC ${sources})
  gpuinject_compile_by_folder(analyze_${layer})
  target_link_libraries(analyze_${layer} PUBLIC ${below})
  add_dependencies(analyze_${layer} analyze_layers)
  set(below analyze_${layer})
endforeach()

file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.sql *.html *.css *.js)
gpuinject_embed(analyze_base analyzer_files ${resources} python/gpuinject/_dask.py)

# Each file in cli/commands/ is one command.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cli/commands cli/commands/*.cpp)
list(TRANSFORM commands REPLACE "(.+)\\.cpp" "GPUINJECT_COMMAND(\\1)\n")
list(JOIN commands "" commands)
file(CONFIGURE OUTPUT command_list.inc CONTENT "${commands}")
target_include_directories(analyze_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(analyze_cli PRIVATE deps::cli11)

add_executable(gpuanalyze main.cpp)
target_link_libraries(gpuanalyze PRIVATE analyze_cli)
target_link_options(gpuanalyze PRIVATE -static-libstdc++ -static-libgcc)

# These run once a command, so their build time matters more than their speed.
target_compile_options(analyze_launch PRIVATE -O1)
target_compile_options(analyze_cli PRIVATE -O1)
