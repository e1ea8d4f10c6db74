# Includes point one way: cli -> sandbox, monitor -> common. A target's include path holds links to
# only the top folders that it may use, so an include against that order does not compile.
find_package(PkgConfig REQUIRED)

function(may_include target)
  string(JOIN "+" name ${ARGN})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  foreach(folder ${ARGN})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)
  endforeach()
  target_include_directories(${target} PRIVATE ${view})
endfunction()

# Adds the C files of the current folder to a target.
function(add_folder_sources target)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  target_sources(${target} PRIVATE ${sources})
endfunction()

# Links a target to libraries by their pkg-config names.
function(use_packages target)
  foreach(package ${ARGN})
    if(NOT TARGET PkgConfig::${package})
      pkg_check_modules(${package} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${package})
    endif()
    target_link_libraries(${target} PUBLIC PkgConfig::${package})
  endforeach()
endfunction()

# Links libraries in statically. Each shared one costs every command, and every fork, time even when
# it is not used; the shared libarchive alone brings in libxml2, ICU and the C++ library.
function(use_static_libraries target)
  foreach(name ${ARGN})
    find_library(${name}_library NAMES lib${name}.a ${name} REQUIRED)
    target_link_libraries(${target} PUBLIC ${${name}_library})
  endforeach()
endfunction()

# Adds each folder beneath the current one that has a CMakeLists.txt.
function(add_parts)
  file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(part ${parts})
    get_filename_component(folder ${part} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
