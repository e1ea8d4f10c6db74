add_folder_sources(monitor)
use_packages(monitor zlib)
use_static_libraries(monitor bz2 lzma)
