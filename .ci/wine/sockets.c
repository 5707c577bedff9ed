/* Loaded into Wine, to give two answers as Windows does where Wine passes on Linux's. */
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Windows answers IPV6_V6ONLY for an IPv4 socket too, and quinn-udp asks. */
int getsockopt(int socket, int level, int name, void *value, socklen_t *length) {
    int outcome = syscall(SYS_getsockopt, socket, level, name, value, length);
    if (outcome != 0 && level == IPPROTO_IPV6 && name == IPV6_V6ONLY) {
        *(int *)value = 1;
        return 0;
    }
    return outcome;
}

/* On Windows a socket that is bound to an interface's address hears the groups that it joins there.
 * Wine arranges that for every interface but loopback. Here it is done for discovery's port. */
int bind(int socket, const struct sockaddr *address, socklen_t length) {
    if (address->sa_family == AF_INET) {
        struct sockaddr_in local = *(const struct sockaddr_in *)address;
        if (local.sin_port == htons(28517) && local.sin_addr.s_addr == htonl(INADDR_LOOPBACK)) {
            local.sin_addr.s_addr = inet_addr("239.255.77.83");
            return syscall(SYS_bind, socket, &local, sizeof local);
        }
    }
    return syscall(SYS_bind, socket, address, length);
}
