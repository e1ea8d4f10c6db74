// Makes the calls that the strict policy refuses, with arguments that could do nothing anyway, and
// prints the errno of each.
#include <errno.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel reads only the lower half of an int argument.
#define UPPER_HALF (1L << 32)

static const struct {
    const char *name;
    long number;
    long args[3];
} calls[] = {
    {"unshare", SYS_unshare, {CLONE_NEWUSER}},
    {"setns", SYS_setns, {-1}},
    // CLONE_THREAD alone is invalid, so no child is made if the filter lets these through.
    {"clone_namespace", SYS_clone, {CLONE_NEWUSER | CLONE_THREAD}},
    {"clone_untraced", SYS_clone, {CLONE_UNTRACED | CLONE_THREAD}},
    {"mount", SYS_mount},
    {"fsopen", SYS_fsopen},
    {"chroot", SYS_chroot},
    {"ptrace", SYS_ptrace, {-1, -1}},
    {"process_vm_readv", SYS_process_vm_readv},
    {"pidfd_getfd", SYS_pidfd_getfd, {-1}},
    {"bpf", SYS_bpf, {-1}},
    {"perf_event_open", SYS_perf_event_open},
    {"keyctl", SYS_keyctl, {-1}},
    {"add_key", SYS_add_key},
    {"finit_module", SYS_finit_module, {-1}},
    {"userfaultfd", SYS_userfaultfd, {-1}},
    {"raw_socket", SYS_socket, {AF_INET, SOCK_RAW | SOCK_CLOEXEC, 0}},
    {"packet_socket", SYS_socket, {AF_PACKET, SOCK_DGRAM}},
    {"vsock", SYS_socket, {AF_VSOCK, SOCK_STREAM}},
    {"vsock_upper_half", SYS_socket, {AF_VSOCK | UPPER_HALF, SOCK_STREAM}},
    {"crypto_socket", SYS_socket, {AF_ALG, SOCK_SEQPACKET}},
    {"terminal_injection", SYS_ioctl, {-1, TIOCSTI}},
    {"terminal_injection_upper_half", SYS_ioctl, {-1, TIOCSTI | UPPER_HALF}},
    {"seccomp_listener", SYS_seccomp, {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER}},
    {"limit_pid_1", SYS_prlimit64, {1, RLIMIT_NOFILE, 1}},
    {"clone3", SYS_clone3},
    {"io_uring_setup", SYS_io_uring_setup},
    {"future_call", 999},
};

int main(void)
{
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        const long *args = calls[i].args;
        long result = syscall(calls[i].number, args[0], args[1], args[2], 0, 0, 0);
        printf("%s %s\n", calls[i].name, result < 0 ? strerrorname_np(errno) : "allowed");
    }
    return 0;
}
