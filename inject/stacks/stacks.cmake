# Defines deps::stacks, what the sources in this folder need: GCC's libbacktrace, which reads DWARF.
execute_process(COMMAND gcc -print-file-name=libbacktrace.a
                OUTPUT_VARIABLE gcc_archive OUTPUT_STRIP_TRAILING_WHITESPACE)
get_filename_component(gcc_folder "${gcc_archive}" DIRECTORY)
find_library(backtrace_ARCHIVE libbacktrace.a HINTS ${gcc_folder})
find_file(backtrace_HEADER backtrace.h HINTS ${gcc_folder}/include)
if(NOT backtrace_ARCHIVE OR NOT backtrace_HEADER)
  gpuinject_missing(libbacktrace.a "GCC's development files (libgcc-12-dev) or libbacktrace")
endif()

# The header is copied because GCC's own include folder breaks other compilers.
set(backtrace_folder ${CMAKE_CURRENT_BINARY_DIR}/libbacktrace)
configure_file(${backtrace_HEADER} ${backtrace_folder}/backtrace.h COPYONLY)

# Left alone, libbacktrace reads every loaded library at once while it holds the loader's lock. This copy asks
# debug_info.cpp for the list instead, which names one file at a time.
execute_process(COMMAND ${CMAKE_OBJCOPY} --redefine-sym dl_iterate_phdr=gpuinject_list_one_module
                        ${backtrace_ARCHIVE} ${backtrace_folder}/libbacktrace.a COMMAND_ERROR_IS_FATAL ANY)

add_library(deps::stacks INTERFACE IMPORTED GLOBAL)
target_include_directories(deps::stacks INTERFACE ${backtrace_folder})
target_link_libraries(deps::stacks INTERFACE ${backtrace_folder}/libbacktrace.a)
