#include "monitor/trace/symbols.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/un.h>

struct symbol {
    uint32_t value;
    const char *name;
};

// clang-format off
#define S(name) {name, #name}
#define SYMBOLS(...) (const struct symbol[]){__VA_ARGS__, {0, NULL}}

// The bits of `choice_mask` are one of `choices`, and each other bit is one of `flags`.
static const struct vocabulary {
    uint32_t choice_mask;
    const struct symbol *choices, *flags;
} vocabularies[ARG_FIRST_CAPTURED] = {
    [ARG_OPEN_FLAGS] = {O_ACCMODE, SYMBOLS(S(O_RDONLY), S(O_WRONLY), S(O_RDWR), S(O_ACCMODE)),
        SYMBOLS(S(O_CREAT), S(O_EXCL), S(O_NOCTTY), S(O_TRUNC), S(O_APPEND), S(O_NONBLOCK),
                S(O_SYNC), S(O_DSYNC), S(O_DIRECT), {0100000, "O_LARGEFILE"}, S(O_NOFOLLOW),
                S(O_NOATIME), S(O_CLOEXEC), S(O_PATH), S(O_TMPFILE), S(O_DIRECTORY), S(FASYNC))},
    [ARG_FD_FLAGS] = {.flags = SYMBOLS(S(O_NONBLOCK), S(O_DIRECT), S(O_CLOEXEC))},
    [ARG_AT_FLAGS] = {.flags = SYMBOLS(S(AT_SYMLINK_NOFOLLOW), S(AT_REMOVEDIR),
                                       S(AT_SYMLINK_FOLLOW), S(AT_EMPTY_PATH))},
    [ARG_RENAME_FLAGS] = {.flags = SYMBOLS(S(RENAME_NOREPLACE), S(RENAME_EXCHANGE))},
    [ARG_PROTECTION] = {.flags = SYMBOLS(S(PROT_READ), S(PROT_WRITE), S(PROT_EXEC))},
    [ARG_MAP_FLAGS] = {MAP_TYPE, SYMBOLS(S(MAP_SHARED), S(MAP_PRIVATE), S(MAP_SHARED_VALIDATE)),
        SYMBOLS(S(MAP_FIXED), S(MAP_ANONYMOUS), S(MAP_NORESERVE), S(MAP_POPULATE),
                S(MAP_DENYWRITE), S(MAP_LOCKED), S(MAP_FIXED_NOREPLACE))},
    [ARG_CLONE_FLAGS] = {.flags = SYMBOLS(S(CLONE_VM), S(CLONE_FS), S(CLONE_FILES),
        S(CLONE_SIGHAND), S(CLONE_PIDFD), S(CLONE_VFORK), S(CLONE_PARENT), S(CLONE_THREAD),
        S(CLONE_NEWNS), S(CLONE_SYSVSEM), S(CLONE_SETTLS), S(CLONE_PARENT_SETTID),
        S(CLONE_CHILD_CLEARTID), S(CLONE_UNTRACED), S(CLONE_CHILD_SETTID), S(CLONE_NEWCGROUP),
        S(CLONE_NEWUTS), S(CLONE_NEWIPC), S(CLONE_NEWUSER), S(CLONE_NEWPID), S(CLONE_NEWNET),
        S(SIGCHLD))},
    [ARG_SEND_FLAGS] = {.flags = SYMBOLS(S(MSG_OOB), S(MSG_DONTWAIT), S(MSG_NOSIGNAL), S(MSG_MORE),
                                         S(MSG_FASTOPEN))},
    [ARG_RECEIVE_FLAGS] = {.flags = SYMBOLS(S(MSG_OOB), S(MSG_PEEK), S(MSG_TRUNC), S(MSG_DONTWAIT),
                                            S(MSG_WAITALL), S(MSG_CMSG_CLOEXEC))},
    [ARG_FAMILY] = {UINT32_MAX, SYMBOLS(S(AF_UNSPEC), S(AF_UNIX), S(AF_INET), S(AF_INET6),
        S(AF_KEY), S(AF_NETLINK), S(AF_PACKET), S(AF_BLUETOOTH), S(AF_ALG), S(AF_VSOCK),
        S(AF_XDP))},
    [ARG_SOCKET_TYPE] = {0xf, SYMBOLS(S(SOCK_STREAM), S(SOCK_DGRAM), S(SOCK_RAW),
                                      S(SOCK_SEQPACKET), S(SOCK_DCCP), S(SOCK_PACKET)),
        SYMBOLS(S(SOCK_CLOEXEC), S(SOCK_NONBLOCK))},
    [ARG_FCNTL_COMMAND] = {UINT32_MAX, SYMBOLS(S(F_DUPFD), S(F_DUPFD_CLOEXEC))},
};
// clang-format on

static void put_alternative(GString *out, size_t start, const char *name)
{
    if (out->len > start)
        put_char(out, '|');
    put(out, name);
}

bool put_symbols(GString *out, enum arg_type type, uint64_t value)
{
    const struct vocabulary *words = type < ARG_FIRST_CAPTURED ? &vocabularies[type] : NULL;
    if (!words || !(words->choices || words->flags))
        return false;
    size_t start = out->len;
    uint32_t left = (uint32_t)value;
    for (const struct symbol *choice = words->choices; choice && choice->name; choice++)
        if ((left & words->choice_mask) == choice->value) {
            put(out, choice->name);
            left &= ~words->choice_mask;
            break;
        }
    for (const struct symbol *flag = words->flags; left && flag && flag->name; flag++)
        if ((left & flag->value) == flag->value) {
            put_alternative(out, start, flag->name);
            left &= ~flag->value;
        }
    if (left != 0 || out->len == start) {
        put_alternative(out, start, "");
        put_hex(out, left);
    }
    return true;
}

void put_signal_name(GString *out, int number)
{
    enum { KERNEL_SIGRTMIN = 32 };
    const char *name = sigabbrev_np(number);
    if (name) {
        put(out, "SIG");
        put(out, name);
    } else if (number >= KERNEL_SIGRTMIN && number < NSIG) {
        put(out, "SIGRT_");
        put_number(out, number - KERNEL_SIGRTMIN);
    } else {
        put_number(out, number);
    }
}

void put_errno_name(GString *out, int number)
{
    enum { FIRST_KERNEL_CODE = 512 };
    static const char *const kernel_names[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                               "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};
    size_t index = (size_t)number - FIRST_KERNEL_CODE;
    const char *name =
        index < G_N_ELEMENTS(kernel_names) ? kernel_names[index] : strerrorname_np(number);
    put(out, name ? name : "ERRNO_");
    if (!name)
        put_number(out, number);
}

void put_c_string(GString *out, struct span text)
{
    static const char special[] = "\"\\\n\t\r\f\v", letters[] = "\"\\ntrfv";
    put_char(out, '"');
    for (const char *at = text.at, *end = at + text.size; at < end; at++) {
        const char *plain = at;
        while (at < end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
            at++;
        put_bytes(out, plain, (size_t)(at - plain));
        if (at == end)
            break;
        const char *known = memchr(special, *at, sizeof special - 1);
        put_char(out, '\\');
        if (known)
            put_char(out, letters[known - special]);
        else
            put_digits(out, (guchar)*at, 8, at + 1 < end && at[1] >= '0' && at[1] <= '7' ? 3 : 1);
    }
    put_char(out, '"');
}

static int family_of(struct span address)
{
    sa_family_t family = AF_UNSPEC;
    if (address.size >= sizeof family)
        memcpy(&family, address.at, sizeof family);
    return family;
}

struct span unix_address_name(struct span address)
{
    size_t start = offsetof(struct sockaddr_un, sun_path);
    if (family_of(address) != AF_UNIX || address.size <= start)
        return (struct span){0};
    struct span name = {address.at + start, address.size - start};
    if (name.at[0] != '\0')
        name.size = strnlen(name.at, name.size);
    return name;
}

bool read_inet_address(struct span address, uint8_t ip[16], uint16_t *port)
{
    static const uint8_t mapped[12] = {[10] = 0xff, [11] = 0xff};
    int family = family_of(address);
    if (family == AF_INET6 && address.size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
        memcpy(ip, address.at + offsetof(struct sockaddr_in6, sin6_addr), 16);
    } else if (family == AF_INET && address.size >= offsetof(struct sockaddr_in, sin_zero)) {
        memcpy(ip, mapped, sizeof mapped);
        memcpy(ip + sizeof mapped, address.at + offsetof(struct sockaddr_in, sin_addr), 4);
    } else {
        return false;
    }
    memcpy(port, address.at + offsetof(struct sockaddr_in, sin_port), sizeof *port);
    return true;
}

static void put_address_text(GString *out, int family, const uint8_t ip[16])
{
    char text[INET6_ADDRSTRLEN];
    put(out, inet_ntop(family, family == AF_INET ? ip + 12 : ip, text, sizeof text));
}

void put_ip(GString *out, const uint8_t ip[16])
{
    struct in6_addr address;
    memcpy(&address, ip, sizeof address);
    put_address_text(out, IN6_IS_ADDR_V4MAPPED(&address) ? AF_INET : AF_INET6, ip);
}

void put_socket_address(GString *out, struct span address)
{
    int family = family_of(address);
    struct span name = unix_address_name(address);
    uint8_t ip[16];
    uint16_t port;
    put(out, "{sa_family=");
    put_symbols(out, ARG_FAMILY, (uint64_t)family);
    if (name.at) {
        size_t is_abstract = name.at[0] == '\0';
        put(out, is_abstract ? ", sun_path=@" : ", sun_path=");
        put_c_string(out, (struct span){name.at + is_abstract, name.size - is_abstract});
    } else if (read_inet_address(address, ip, &port)) {
        put(out, family == AF_INET ? ", sin_port=htons(" : ", sin6_port=htons(");
        put_number(out, ntohs(port));
        put(out, family == AF_INET ? "), sin_addr=inet_addr(\"" : "), inet_pton(AF_INET6, \"");
        put_address_text(out, family, ip);
        put(out, family == AF_INET ? "\")" : "\", &sin6_addr)");
    }
    put_char(out, '}');
}
