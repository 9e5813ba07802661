#include "base/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

ruct_error ruct_random_hex(char *text, size_t size)
{
    if (getrandom(text, size, 0) != (ssize_t)size) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot get random bytes");
    }
    for (size_t i = 0; i + 1 < size; i++) {
        text[i] = "0123456789abcdef"[text[i] & 15];
    }
    text[size - 1] = '\0';
    return RUCT_OK;
}

static void close_keeping_errno(int fd)
{
    int error = errno;
    close(fd);
    errno = error;
}

int ruct_descriptor_lift(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO) {
        return fd;
    }
    int lifted = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close_keeping_errno(fd);
    return lifted;
}

socklen_t ruct_socket_address(const char *name, struct sockaddr_un *address)
{
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static ruct_error open_socket(int type, int *fd)
{
    *fd = ruct_descriptor_lift(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
    return *fd >= 0 ? RUCT_OK : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a socket");
}

static ruct_error close_and_fail(const char *verb, const char *name, int *fd)
{
    close_keeping_errno(*fd);
    *fd = -1;
    return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot %s socket @%s", verb, name);
}

ruct_error ruct_socket_bind(const char *name, int type, int *fd)
{
    struct sockaddr_un address;
    socklen_t length = ruct_socket_address(name, &address);
    RUCT_TRY(open_socket(type | SOCK_NONBLOCK, fd));
    if (bind(*fd, (struct sockaddr *)&address, length) != 0 ||
        (type == SOCK_STREAM && listen(*fd, SOMAXCONN) != 0)) {
        return close_and_fail("listen on", name, fd);
    }
    return RUCT_OK;
}

ruct_error ruct_socket_connect(const char *name, int *fd)
{
    struct sockaddr_un address;
    socklen_t length = ruct_socket_address(name, &address);
    RUCT_TRY(open_socket(SOCK_STREAM, fd));
    if (TEMP_FAILURE_RETRY(connect(*fd, (struct sockaddr *)&address, length)) != 0) {
        return close_and_fail("connect to", name, fd);
    }
    return RUCT_OK;
}

ruct_error ruct_socket_accept(int listener, int *fd)
{
    *fd = ruct_descriptor_lift(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (*fd >= 0) {
        return RUCT_OK;
    }
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) {
        return RUCT_PENDING;
    }
    return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot accept a connection");
}

bool ruct_socket_peer_is_same_user(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/* A message of one byte that carries one descriptor. */
typedef struct {
    struct msghdr message;
    struct iovec payload;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    char byte;
} fd_message;

static struct cmsghdr *fd_message_init(fd_message *p)
{
    memset(p, 0, sizeof *p);
    p->payload = (struct iovec){&p->byte, 1};
    p->message = (struct msghdr){.msg_iov = &p->payload,
                                 .msg_iovlen = 1,
                                 .msg_control = p->control,
                                 .msg_controllen = sizeof p->control};
    return (struct cmsghdr *)(void *)p->control;
}

ruct_error ruct_socket_send_descriptor(int stream, int fd)
{
    fd_message p;
    struct cmsghdr *header = fd_message_init(&p);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof fd);
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    if (TEMP_FAILURE_RETRY(sendmsg(stream, &p.message, MSG_NOSIGNAL)) != 1) {
        ruct_error error = errno == EPIPE ? RUCT_ERR_PEER_LOST : RUCT_ERR_SYSTEM;
        return ruct_fail_errno(error, "cannot send a descriptor");
    }
    return RUCT_OK;
}

ruct_error ruct_socket_receive_descriptor(int stream, int *fd)
{
    fd_message p;
    struct cmsghdr *header = fd_message_init(&p);
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(stream, &p.message, MSG_CMSG_CLOEXEC));
    if (got == 0 || (got < 0 && errno == ECONNRESET)) {
        return ruct_fail(RUCT_ERR_PEER_LOST, "no descriptor arrived: the sender hung up");
    }
    if (got < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot receive a descriptor");
    }
    if (header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof *fd)) {
        return ruct_fail(RUCT_ERR_SYSTEM, "no descriptor arrived: %s",
                         p.message.msg_flags & MSG_CTRUNC ? "too many open files (raise ulimit -n)"
                                                          : "the sender gave none");
    }
    memcpy(fd, CMSG_DATA(header), sizeof *fd);
    *fd = ruct_descriptor_lift(*fd);
    return *fd >= 0 ? RUCT_OK : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot keep a descriptor");
}
