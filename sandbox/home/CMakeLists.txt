add_folder_sources(sandbox)
use_packages(sandbox zlib)

# Loaded by the jail's programs, so it is tied to no version of their C library.
add_library(clock MODULE clock/clock.c)
set_target_properties(clock PROPERTIES PREFIX "" SUFFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
target_compile_options(clock PRIVATE -fPIC)
target_link_options(clock PRIVATE -nostdlib -s)
embed_program(clock)
