add_folder_sources(sandbox)
use_packages(sandbox libcmark yaml-0.1 zlib)
use_static_libraries(sandbox archive bz2 lzma zstd nettle)
# Drops the formats that we do not use, which would need libxml2.
target_link_options(sandbox INTERFACE -Wl,--gc-sections)
