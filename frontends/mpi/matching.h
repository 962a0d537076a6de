/* The matching table. As inside MPI, posted receives wait here for their messages, and *unexpected*
 * messages wait for their receives.
 *
 * Entries with one address and side come out in the order in which they went in. The table links
 * the entries and does not own them. Only the progress thread uses it, so there is no lock. */
#ifndef RIGEL_MPI_MATCHING_H
#define RIGEL_MPI_MATCHING_H

#include "wire.h"

enum side {
    RECEIVER,
    UNEXPECTED,
    SENDER /* an explicit send, which must not overtake earlier ones with its address */
};

/* What a receive and its message have in common. See enum envelope_kind for the key. */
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

/* Some unexpected explicit message from the peer, or NULL. */
const struct match_entry *matching_unreceived(int peer);

/* How many entries are UNEXPECTED, for reports. Any thread. */
size_t matching_unexpected_count(void);

/* Empties the table, and returns all that it had as a list. */
struct match_entry *matching_take_all(void);

#endif
