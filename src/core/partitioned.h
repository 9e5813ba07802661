/* Partitioned messages: persistent requests whose buffer is sent, and arrives, a part at a time.
 *
 * The receiver cuts its buffer into pieces, along its own partitions, and tells the sender once, in
 * an offer. Offers are matched as ordinary messages are, which pairs the two sides in the order of
 * their initialisation. In each round every piece is one message, from buffer to buffer, which
 * leaves as soon as all the sender's partitions that it touches are ready.
 */
#pragma once

#include "core/p2p.h"

/* `message` has the whole buffer, and no wildcard. These make an inactive request. */
RUCT_MUST_USE ruct_error ruct_partitioned_send(const ruct_p2p_args *message, int partitions,
                                               ruct_request **request);
RUCT_MUST_USE ruct_error ruct_partitioned_receive(const ruct_p2p_args *message, int partitions,
                                                  ruct_request **request);

/* Marks list[0 .. count) as ready, or with no list, `count` partitions from `first` on. It stops at
 * the first that is wrong. May release the lock. */
RUCT_MUST_USE ruct_error ruct_partitioned_ready(ruct_request *request, const int *list, int first,
                                                int64_t count);

/* Gives RUCT_PENDING if the partition has not arrived. It does not poll. */
RUCT_MUST_USE ruct_error ruct_partitioned_arrived(const ruct_request *request, int partition);

/* As ruct_p2p_review_requests. */
void ruct_partitioned_review(void);

/* At the end of the job, once no message is under way: gives up on the offers that never came. */
void ruct_partitioned_finish(void);
