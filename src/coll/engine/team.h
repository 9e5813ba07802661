/* A team is what a collective knows of a communicator: who is in it, and how to reach them.
 *
 * It owns its member list, this rank's context in it (context.h), its journal, and `shm` or
 * `hosts`. It also carries the state that the queue and Allreduce's selection keep for each team,
 * which only they touch.
 *
 * An intercommunicator has one team for both of its groups, one after the other.
 */
#pragma once

#include "base/error.h"
#include "bootstrap/deaths.h"
#include "coll/allreduce/selector.h"
#include "coll/engine/context.h"
#include "coll/engine/queue.h"
#include "diag/journal.h"
#include "msg/envelope.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int job_rank;
    uint16_t context; /* The member's own for this team. */
    uint32_t epoch;   /* Tells this use of the context from all others. */
} ruct_member;

/* `tag` is complete but for the context. */
static inline ruct_destination ruct_member_destination(const ruct_member *member, ruct_tag tag)
{
    return (ruct_destination){member->job_rank, member->epoch,
                              tag | ruct_tag_make(member->context, 0, 0)};
}

typedef struct ruct_team {
    int rank;
    int size;
    int split;                 /* The size of the first of two groups; 0 if there is only one. */
    ruct_member *members;      /* By rank. */
    ruct_journal *journal;     /* The subteams in `hosts` borrow it. */
    struct ruct_shm_team *shm; /* NULL unless it has several members, all in one arena. */
    struct ruct_hosts *hosts;  /* NULL unless they are on several hosts, and some share one. */

    ruct_task_queue queue;
    ruct_allreduce_selector allreduce;
} ruct_team;

/* Takes over `members`, which malloc gave, and this rank's context in it, even if it fails.
 * It does not communicate. */
RUCT_MUST_USE ruct_error ruct_team_init(ruct_team *team, int rank, int size, ruct_member *members);

/* The same, but unless `split` is 0 the team is that of an intercommunicator. Such a team uses only
 * messages, so it has neither `shm` nor `hosts`. */
RUCT_MUST_USE ruct_error ruct_team_init_divided(ruct_team *team, int rank, int size, int split,
                                                ruct_member *members);

/* Has reports name the team after the MPI function that made it: at first, the one in progress. */
void ruct_team_name_after(ruct_team *team, const char *function);

/* Consecutive ranks of a team. */
typedef struct {
    int first;
    int size;
} ruct_team_group;

static inline bool ruct_team_is_in_first_group(const ruct_team *team)
{
    return team->rank < team->split;
}

static inline ruct_team_group ruct_team_group_at(const ruct_team *team, bool first)
{
    return first ? (ruct_team_group){0, team->split}
                 : (ruct_team_group){team->split, team->size - team->split};
}

/* This rank's group, and the one that it communicates with. In an undivided team both are all of
 * it. */
static inline ruct_team_group ruct_team_local_group(const ruct_team *team)
{
    return ruct_team_group_at(team, ruct_team_is_in_first_group(team));
}

static inline ruct_team_group ruct_team_remote_group(const ruct_team *team)
{
    return ruct_team_group_at(team, team->split != 0 && !ruct_team_is_in_first_group(team));
}

/* No task may be left. It does not wait for the other members. */
void ruct_team_destroy(ruct_team *team);

/* The team for which this rank uses `context`, or NULL. */
ruct_team *ruct_team_of_context(unsigned context);

/* The job rank of a member that has died, or RUCT_NONE_DEAD. */
int ruct_members_find_dead(const ruct_member *members, int count);

static inline int ruct_team_find_dead(const ruct_team *team)
{
    return ruct_members_find_dead(team->members, team->size);
}

/* Failures. They belong to the context, so a subteam shares those of its whole. */

RUCT_COLD int ruct_team_find_failure(const ruct_team *team);

/* The cause (bootstrap/deaths.h) for which this rank abandons the team's collectives, now and for
 * good; or RUCT_NONE_DEAD. */
static inline int ruct_team_failure(const ruct_team *team)
{
    return RUCT_LIKELY(ruct_deaths.events == 0) ? RUCT_NONE_DEAD : ruct_team_find_failure(team);
}

/* Sets that cause, with no dead member. Messages by name go on. */
void ruct_team_give_up(const ruct_team *team, int cause);
bool ruct_team_has_given_up(const ruct_team *team);

/* For a describer (progress/stall.h): says that its wait ends if the team is given up. */
void ruct_team_offer_to_give_up(const ruct_team *team);

/* For a rank that finds that a member makes another collective call. After a death that is no fault
 * of the program's: the team is then given up, and this gives true. */
RUCT_COLD bool ruct_team_excuse_mismatch(const ruct_team *team);

/* On this rank alone, fails all that is pending on the team by the next poll, and all that follows:
 * messages too, and the persistent collectives that were made from it. */
void ruct_team_revoke(ruct_team *team);
bool ruct_team_is_revoked(const ruct_team *team);

/* Has a revocation of `parent` reach `team` too. */
void ruct_team_follow(const ruct_team *team, const ruct_team *parent);

static inline uint16_t ruct_team_context(const ruct_team *team)
{
    return team->members[team->rank].context;
}
