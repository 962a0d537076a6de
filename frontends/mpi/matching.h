/* Where receives wait for their envelopes and envelopes for their receives. Tickets with one
 * address come out in the order in which they went in. For the progress thread. */
#ifndef RIGEL_MPI_MATCHING_H
#define RIGEL_MPI_MATCHING_H

#include "wire.h"

enum side {
    RECEIVER,
    UNEXPECTED,
    SENDER /* explicit sends wait for earlier ones with the same tag */
};

struct address {
    int peer;
    enum envelope_kind kind;
    uint64_t key[2];
};

struct match_entry {
    struct match_entry *next;
    struct address address;
    enum side side;
    struct envelope *envelope; /* of an UNEXPECTED entry */
};

void matching_add(struct match_entry *entry);
void matching_remove(struct match_entry *entry);
struct match_entry *matching_first(const struct address *address, enum side side);

/* Any explicit message from the peer that has no receive, or NULL. */
const struct match_entry *matching_unreceived(int peer);

/* How many entries are UNEXPECTED, for reports. Any thread. */
size_t matching_unexpected_count(void);

/* Empties the table, and returns all that it had as a list. */
struct match_entry *matching_take_all(void);

#endif
