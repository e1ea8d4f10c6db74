add_folder_sources(sandbox)
use_static_libraries(sandbox archive bz2 lzma event_core http_parser nftnl brotlidec brotlicommon)
# Its archive uses private symbols of the C library, which would tie us to one release of that.
target_link_libraries(sandbox PUBLIC resolv)
use_packages(sandbox libssl zlib libmnl)

# A program of its own, so that no other process links libcurl.
file(GLOB helper_sources CONFIGURE_DEPENDS helper/*.c)
add_executable(outbound ${helper_sources} gate.c)
may_include(outbound sandbox common)
use_packages(outbound libcurl)
target_link_libraries(outbound PUBLIC common)
if(NOT SKILLRUN_SANITIZE)
  target_link_options(outbound PRIVATE -s)
endif()
embed_program(outbound)

# It names no C library, so that it loads under whichever the jail's Node has.
add_library(roots MODULE node/roots.c)
may_include(roots sandbox)
target_compile_options(roots PRIVATE -fno-stack-protector)
target_link_options(roots PRIVATE -nostdlib -s)
set_target_properties(roots PROPERTIES PREFIX "" SUFFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
embed_program(roots)
