// Fixed facts about the jail that both halves need.
#pragma once

// The skill's user and group id, as seen inside.
enum { JAIL_UID = 1000, JAIL_GID = 1000 };

// The writable places, relative to the jail's root. They are all on one tmpfs, at the same paths.
#define JAIL_WRITABLE_PLACES "home", "tmp", "var/tmp", "dev/shm"

// Where the jail has an agent's CLI, and nothing else of its installation.
#define AGENT_PLACE "/opt/agent/claude"
