/* The ticket: what an agent must know to call ructrun.
 *
 * It is four lines: our version, the tracker's address, the job's token and the host's name. It is
 * never on a command line, where ps would show the token. An agent is started in one of three ways:
 *
 *   ructrun --agent                 The ticket is on stdin.
 *   ructrun --agent --nodes A,B     The same, for every task of an srun. The host's name is empty,
 *                                   and the first task on each of these nodes is its agent.
 *   ructrun --agent --ticket FILE   For PBS, which gives a task neither stdin nor variables.
 */
#pragma once

#include "launcher/resources/hosts.h"
#include "tracker/network.h"
#include "tracker/protocol.h"

#define RUCT_AGENT_FLAG "--agent"
#define RUCT_AGENT_NODES_FLAG "--nodes"
#define RUCT_AGENT_TICKET_FLAG "--ticket"

typedef struct {
    char address[RUCT_ADDRESS_MAX + 1];
    char token[RUCT_TOKEN_LENGTH + 2];
    char host[RUCT_HOST_NAME_MAX + 2];
    bool is_spare; /* This task of srun's is no agent, and should exit. */
} ruct_ticket;

/* A ticket is smaller than any pipe's buffer, so this never blocks. */
RUCT_MUST_USE ruct_error ruct_ticket_write(int fd, const char *address, const char *token,
                                           const char *host);

/* Makes a file in the home folder that only this user can read. The caller removes it and frees
 * `*path`. */
RUCT_MUST_USE ruct_error ruct_ticket_create_file(int *fd, char **path);

/* `arguments` are those after RUCT_AGENT_FLAG. */
RUCT_MUST_USE ruct_error ruct_ticket_read(char *const *arguments, ruct_ticket *ticket);
