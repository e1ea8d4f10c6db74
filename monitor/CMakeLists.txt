add_library(monitor STATIC)
may_include(monitor monitor common bpf)
target_link_libraries(monitor PUBLIC common embedded)
add_parts()
