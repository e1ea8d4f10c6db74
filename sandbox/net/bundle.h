// Where the run's CA is in the jail.
#pragma once

#define BUNDLE "/etc/ssl/certs/ca-certificates.crt"
#define NODE_BUNDLE_VARIABLE "NODE_EXTRA_CA_CERTS"
