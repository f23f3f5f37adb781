# Installs THIRD_PARTY.md and, from the packages that this build links, the texts that it refers to.
function(gpuinject_install_notices destination)
  install(FILES THIRD_PARTY.md DESTINATION ${destination})

  get_property(packages GLOBAL PROPERTY gpuinject_packages)
  # GCC's notice covers its runtime libraries and libbacktrace.
  file(GLOB gcc_packages RELATIVE /usr/share/doc /usr/share/doc/gcc-*-base)
  list(POP_BACK gcc_packages gcc_package)
  foreach(package ${packages} ${gcc_package})
    unset(notice)
    find_file(notice share/doc/${package}/copyright NO_CACHE NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
              PATHS ${PROJECT_BINARY_DIR}/packages/usr ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH /usr)
    if(notice)
      file(REAL_PATH ${notice} notice)
      install(FILES ${notice} DESTINATION ${destination}/third-party RENAME ${package}.txt)
    else()
      message(WARNING "The notice of ${package} was not found. Add it before you pass this build on.")
    endif()
  endforeach()

  # Debian's notices name these licences instead of quoting them.
  foreach(licence GPL-2 GPL-3 LGPL-2 LGPL-2.1)
    install(FILES /usr/share/common-licenses/${licence} DESTINATION ${destination}/third-party OPTIONAL)
  endforeach()
endfunction()
