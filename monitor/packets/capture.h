// network.pcap: every packet on this network namespace's loopback, by libpcap.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

// Sees each packet from its IP header on.
typedef void packet_observer(void *context, int64_t time_us, const uint8_t *packet, size_t length);

struct capture {
    struct pcap *handle;
    struct pcap_dumper *file;
    packet_observer *observer; // may be NULL
    void *observer_context;
    uint64_t room;    // bytes that the file may still take
    uint32_t taken;   // packets out of the kernel's ring; wraps as libpcap's counts do
    uint32_t last;    // with is_ending, the value of `taken` at the jail's last packet
    uint64_t unsaved; // taken, but past the size limit
    bool is_ending;
};

// Needs CAP_NET_RAW, and the loopback to be up. Takes the kernel several milliseconds.
// CAPTURE starts zeroed, and lasts as long as the process: closing it takes longer still.
bool capture_open(struct capture *capture, struct error *err);

// Takes over FD.
bool capture_begin_file(struct capture *capture, int fd, uint64_t size_limit, struct error *err);

// Readable when there is something to drain.
int capture_fd(const struct capture *capture);
bool capture_drain(struct capture *capture, struct error *err);

// Saves all that has been sent until now. *LOST is how many packets the file lacks.
bool capture_finish(struct capture *capture, uint64_t *lost, struct error *err);
