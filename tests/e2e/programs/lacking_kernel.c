// Preloaded into skillrun, it stands for a kernel that lacks what the variable LACKING names:
// "ipv6", "nftables" or "packet".
#include <errno.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool lacks(const char *feature)
{
    const char *lacking = getenv("LACKING");
    errno = EAFNOSUPPORT;
    return lacking && strcmp(lacking, feature) == 0;
}

int socket(int domain, int type, int protocol)
{
    if ((domain == AF_INET6 && lacks("ipv6")) || (domain == AF_PACKET && lacks("packet")) ||
        (domain == AF_NETLINK && protocol == NETLINK_NETFILTER && lacks("nftables")))
        return -1;
    return (int)syscall(SYS_socket, domain, type, protocol);
}

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    const struct {
        struct nlmsghdr header;
        struct ifaddrmsg address;
    } *message = buf;
    if (n >= sizeof *message && message->header.nlmsg_type == RTM_NEWADDR &&
        message->address.ifa_family == AF_INET6 && lacks("ipv6"))
        return -1;
    return sendto(fd, buf, n, flags, NULL, 0);
}
