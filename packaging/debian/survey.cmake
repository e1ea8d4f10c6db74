# Run by CPack before it packs: asks dpkg what the programs need, and what was linked into them.
cmake_policy(VERSION 3.22)
set(survey ${CPACK_PACKAGE_DIRECTORY}/_CPack_Survey)
set(notices ${survey}/notices)
file(REMOVE_RECURSE ${survey})

function(ask answer)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${survey} OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${answer} "${output}" PARENT_SCOPE)
endfunction()

# CPack's own search would miss the programs that are embedded in the binary.
file(WRITE ${survey}/debian/control "")
ask(libraries dpkg-shlibdeps -O --warnings=0 ${CPACK_SKILLRUN_PROGRAMS})
string(REPLACE "shlibs:Depends=" "" libraries "${libraries}")
string(PREPEND CPACK_DEBIAN_PACKAGE_DEPENDS "${libraries}, ")

ask(owners dpkg-query --search ${CPACK_SKILLRUN_ARCHIVES})
string(REGEX REPLACE ": [^\n]*\n?" ";" owners "${owners}")
list(REMOVE_DUPLICATES owners)
file(READ ${CPACK_RESOURCE_FILE_LICENSE} licence)
file(WRITE ${notices}/copyright "${licence}
The binary also holds code from these source packages. Their terms are in third-party/.\n\n")
foreach(owner ${owners})
  ask(source dpkg-query --show [[--showformat=${source:Package}]] ${owner})
  ask(version dpkg-query --show [[--showformat=${source:Version}]] ${owner})
  file(APPEND ${notices}/copyright "  ${source} (= ${version})\n")
  string(REGEX REPLACE ":.*" "" package ${owner})
  configure_file(/usr/share/doc/${package}/copyright ${notices}/third-party/${source} COPYONLY)
endforeach()
set(CPACK_INSTALLED_DIRECTORIES ${notices} /usr/share/doc/skillrun)
