# The toolchain of scripts/package: conda-forge's GCC, which builds against the old glibc of its sysroot.
# The static libraries are the system's. They are plain C, and bind to that glibc when they are linked.
get_filename_component(toolchain ${CMAKE_CURRENT_LIST_DIR}/../.tools/release-toolchain ABSOLUTE)
set(CMAKE_C_COMPILER ${toolchain}/bin/${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${toolchain}/bin/${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu-g++)

# /usr/include would bring the new glibc's headers, so scripts/package links what is needed into this folder.
set(CMAKE_INCLUDE_PATH ${toolchain}/borrowed/include)
set(CMAKE_LIBRARY_PATH ${toolchain}/borrowed/lib)
