/* The payloads of the frames for agreements and revocations (protocol.h), in the wire's byte order.
 *
 *   AGREE    a ruct_ballot, the set of members, the set of acknowledged failures
 *   AGREED   a ruct_verdict, the set of failed members, and for a shrink a seat for each member
 *   REVOKE   a seat for each member
 *   REVOKED  the receiver's seat
 *
 * A set has a bit for each rank of the job. Seats are in the order of the communicator's ranks.
 * Every structure here is made of bytes, so it may lie anywhere in a payload.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t bytes[2];
} ruct_be16;

typedef struct {
    ruct_be16 halves[2];
} ruct_be32;

static inline ruct_be16 ruct_be16_make(unsigned value)
{
    return (ruct_be16){{(uint8_t)(value >> 8), (uint8_t)value}};
}

static inline uint16_t ruct_be16_value(ruct_be16 wire)
{
    return (uint16_t)(wire.bytes[0] << 8 | wire.bytes[1]);
}

static inline ruct_be32 ruct_be32_make(uint32_t value)
{
    return (ruct_be32){{ruct_be16_make(value >> 16), ruct_be16_make(value)}};
}

static inline uint32_t ruct_be32_value(ruct_be32 wire)
{
    return (uint32_t)ruct_be16_value(wire.halves[0]) << 16 | ruct_be16_value(wire.halves[1]);
}

/* One rank's address in one communicator. No other communicator has the same seat, so that of the
 * first member names the communicator. */
typedef struct {
    ruct_be16 job_rank;
    ruct_be16 context;
    ruct_be32 epoch;
} ruct_seat;

typedef struct {
    ruct_seat communicator;
    ruct_be32 sequence; /* Counts the agreements on it. */
} ruct_agreement_id;

typedef struct {
    ruct_agreement_id id;
    ruct_be16 size; /* Of the communicator, with both groups if it has two. */
    ruct_be16 rank; /* The voter's, among those. */
    ruct_be32 flag;
    uint8_t group;   /* The voter's: 0 or 1. */
    uint8_t shrinks; /* If so, `seat` is the voter's in the new communicator. */
    ruct_seat seat;
} ruct_ballot;

typedef struct {
    ruct_agreement_id id;
    ruct_be32 flags[2];     /* By group: the AND of its ballots. */
    uint8_t unacknowledged; /* Some failed member is not acknowledged by every voter. */
    uint8_t mixed;          /* Some voters shrink and others do not. There are then no seats. */
} ruct_verdict;

static inline size_t ruct_rank_bits_size(int job_size)
{
    return ((size_t)job_size + 7) / 8;
}

static inline bool ruct_rank_bits_have(const uint8_t *set, int rank)
{
    return (set[rank / 8] >> rank % 8 & 1) != 0;
}

static inline void ruct_rank_bits_add(uint8_t *set, int rank)
{
    set[rank / 8] |= (uint8_t)(1 << rank % 8);
}
