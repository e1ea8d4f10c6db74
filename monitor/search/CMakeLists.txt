add_folder_sources(monitor)
use_packages(monitor zlib)

# Linked statically, so that a run does not pay to load what it rarely needs.
find_library(BZIP2_ARCHIVE libbz2.a REQUIRED)
find_library(LZMA_ARCHIVE liblzma.a REQUIRED)
target_link_libraries(monitor PUBLIC ${BZIP2_ARCHIVE} ${LZMA_ARCHIVE})
