add_folder_sources(monitor)
use_packages(monitor libpcap)
