add_folder_sources(sandbox)
use_packages(sandbox zlib)
