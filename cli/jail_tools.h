// Which tools the jail has, and in which versions. Nothing is run to find out.
#pragma once

#include <jansson.h>

// Describes the system at ROOTFS, or the host's if that is NULL:
//   {"name": os-release's, "tools": {NAME: {"path", "version"} or null when it is missing}}
// A version is that of the Debian package, and null for a tool that did not come from one.
json_t *jail_tools_describe(const char *rootfs);
