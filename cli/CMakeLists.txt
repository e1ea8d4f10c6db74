add_executable(skillrun)
add_folder_sources(skillrun)
may_include(skillrun cli sandbox monitor common bpf)
target_link_libraries(skillrun PRIVATE sandbox monitor)
