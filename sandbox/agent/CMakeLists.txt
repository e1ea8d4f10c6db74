add_folder_sources(sandbox)
