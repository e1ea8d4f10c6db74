add_library(sandbox STATIC)
may_include(sandbox sandbox common)
target_link_libraries(sandbox PUBLIC common embedded)
add_parts()
