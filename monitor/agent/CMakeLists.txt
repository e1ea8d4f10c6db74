add_folder_sources(monitor)
