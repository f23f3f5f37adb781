# Everything is linked statically, so that both programs run when copied to another machine.
find_package(Threads REQUIRED)

function(gpuinject_missing what package)
  message(FATAL_ERROR "${what} was not found. Run scripts/setup, or install ${package}.")
endfunction()

# Defines deps::NAME from a header and, where one is given, a static archive.
function(gpuinject_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;ARCHIVE;PACKAGE" "NEEDS")
  find_path(${name}_INCLUDE_DIR ${arg_HEADER})
  # pip's users seldom have root, so its build takes a package from apt without installing it.
  find_program(APT_GET apt-get)
  if(SKBUILD AND APT_GET AND NOT ${name}_INCLUDE_DIR)
    execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/unpack-packages ${PROJECT_BINARY_DIR}/packages
                            ${arg_PACKAGE})
    list(APPEND CMAKE_PREFIX_PATH ${PROJECT_BINARY_DIR}/packages/usr)
    find_path(${name}_INCLUDE_DIR ${arg_HEADER})
  endif()
  if(NOT ${name}_INCLUDE_DIR)
    gpuinject_missing(${arg_HEADER} ${arg_PACKAGE})
  endif()
  set_property(GLOBAL APPEND PROPERTY gpuinject_packages ${arg_PACKAGE})
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
  if(arg_ARCHIVE)
    find_library(${name}_ARCHIVE ${arg_ARCHIVE})
    if(NOT ${name}_ARCHIVE)
      gpuinject_missing(${arg_ARCHIVE} ${arg_PACKAGE})
    endif()
    target_link_libraries(deps::${name} INTERFACE ${${name}_ARCHIVE} ${arg_NEEDS})
  endif()
endfunction()

gpuinject_dependency(sqlite HEADER sqlite3.h ARCHIVE libsqlite3.a PACKAGE libsqlite3-dev
                     NEEDS Threads::Threads ${CMAKE_DL_LIBS} m)
gpuinject_dependency(iberty HEADER libiberty/demangle.h ARCHIVE libiberty.a PACKAGE libiberty-dev)
gpuinject_dependency(zlib HEADER zlib.h ARCHIVE libz.a PACKAGE zlib1g-dev)
gpuinject_dependency(fmt HEADER fmt/core.h PACKAGE libfmt-dev)
gpuinject_dependency(utf8 HEADER utf8cpp/utf8.h PACKAGE libutfcpp-dev)
gpuinject_dependency(cli11 HEADER CLI/CLI.hpp PACKAGE libcli11-dev)
gpuinject_dependency(json HEADER nlohmann/json.hpp PACKAGE nlohmann-json3-dev)
