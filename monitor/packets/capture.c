#include "monitor/packets/capture.h"

#include <glib.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <pcap/pcap.h>
#include <poll.h>

enum {
    RING_BYTES = 16 << 20,
    // The kernel hands over a block of the ring when it is full, or this old. Each block that is
    // handed over nearly empty wastes the ring, so a short time would lose packets in a stall.
    BLOCK_AGE_MS = 100,
    RECORD_HEADER_BYTES = 16,
    FILLER_BYTES = 65000,
    MOST_FILLERS = 64,
};

bool capture_open(struct capture *capture, struct error *err)
{
    char cause[PCAP_ERRBUF_SIZE];
    pcap_t *handle = capture->handle = pcap_create("lo", cause);
    if (!handle)
        return failure(err, "cannot capture the jail's packets: %s", cause);
    pcap_set_buffer_size(handle, RING_BYTES);
    pcap_set_timeout(handle, BLOCK_AGE_MS);
    if (pcap_activate(handle) < 0 || pcap_setnonblock(handle, 1, cause) != 0) {
        error_set(err, 0, "cannot capture the jail's packets: %s", pcap_geterr(handle));
        return with_remedy(err, "the kernel needs packet sockets (CONFIG_PACKET)");
    }
    // On a loopback each packet passes twice. libpcap would drop the copy, but only after it has
    // taken room in the ring and a place in the counts.
    int on = 1;
    return setsockopt(capture_fd(capture), SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof on) ==
               0 ||
           failure_errno(err, "cannot set up the capture of the jail's packets");
}

static bool flush_file(struct capture *capture, struct error *err)
{
    return (pcap_dump_flush(capture->file) == 0 && !ferror(pcap_dump_file(capture->file))) ||
           failure_errno(err, "cannot write network.pcap");
}

bool capture_begin_file(struct capture *capture, int fd, uint64_t size_limit, struct error *err)
{
    FILE *stream = fdopen(fd, "w");
    capture->file = stream ? pcap_dump_fopen(capture->handle, stream) : NULL;
    capture->room = size_limit - sizeof(struct pcap_file_header);
    return capture->file ? flush_file(capture, err)
                         : failure_errno(err, "cannot write network.pcap");
}

int capture_fd(const struct capture *capture)
{
    return pcap_get_selectable_fd(capture->handle);
}

static void take_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *frame)
{
    struct capture *capture = (struct capture *)context;
    if (capture->is_ending && capture->taken == capture->last)
        return;
    capture->taken++;
    uint64_t size = RECORD_HEADER_BYTES + header->caplen;
    if (capture->unsaved > 0 || size > capture->room) {
        capture->unsaved++;
        return;
    }
    capture->room -= size;
    pcap_dump((u_char *)capture->file, header, frame);
    if (capture->observer && header->caplen > ETH_HLEN)
        capture->observer(capture->observer_context,
                          header->ts.tv_sec * G_USEC_PER_SEC + header->ts.tv_usec, frame + ETH_HLEN,
                          header->caplen - ETH_HLEN);
}

bool capture_drain(struct capture *capture, struct error *err)
{
    // A call takes one block. Stopping after a ringful keeps a flood from holding us here.
    enum { MOST_BLOCKS = 64 };
    int count = 0;
    int blocks = 0;
    while (blocks < MOST_BLOCKS &&
           (count = pcap_dispatch(capture->handle, -1, take_packet, (u_char *)capture)) > 0)
        blocks++;
    if (count < 0)
        return failure(err, "cannot read the jail's packets: %s", pcap_geterr(capture->handle));
    return blocks == 0 || flush_file(capture, err);
}

// The last packets lie in a block that the kernel has not handed over. Filling it with frames that
// no protocol takes, and that we do not save, is quicker than waiting for it to age.
static bool collect_last_block(struct capture *capture, struct error *err)
{
    g_autofree struct ethhdr *filler = g_malloc0(FILLER_BYTES);
    filler->h_proto = g_htons(ETH_P_802_EX1);
    for (int i = 0; i < MOST_FILLERS && capture->taken != capture->last; i++) {
        if (pcap_inject(capture->handle, filler, FILLER_BYTES) < 0 || i >= MOST_FILLERS - 2)
            poll(&(struct pollfd){capture_fd(capture), POLLIN}, 1, BLOCK_AGE_MS);
        if (!capture_drain(capture, err))
            return false;
    }
    return true;
}

bool capture_finish(struct capture *capture, uint64_t *lost, struct error *err)
{
    struct pcap_stat counts;
    if (pcap_stats(capture->handle, &counts) != 0)
        return failure(err, "cannot count the jail's packets: %s", pcap_geterr(capture->handle));
    capture->last = counts.ps_recv - counts.ps_drop;
    capture->is_ending = true;
    if (capture->taken != capture->last &&
        (!capture_drain(capture, err) || !collect_last_block(capture, err)))
        return false;
    *lost = capture->unsaved + counts.ps_drop + (capture->last - capture->taken);
    return true;
}
