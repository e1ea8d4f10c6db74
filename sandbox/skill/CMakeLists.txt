add_folder_sources(sandbox)
use_packages(sandbox libcmark yaml-0.1)

# Only its headers: archive.c loads the library when there is an archive to read.
pkg_check_modules(libarchive REQUIRED QUIET libarchive)
target_include_directories(sandbox PRIVATE ${libarchive_INCLUDE_DIRS})
