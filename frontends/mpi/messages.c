/* The public calls for explicit messages, and the counts of traffic.
 *
 * They are not replicated calls: any thread may make them, and they log nothing in the history. The
 * file keeps no state. */
#include "exchange.h"
#include "replicated.h"

#include <string.h>

static rigel_status check(struct transfer *transfer, const rigel_mpi_message *message) {
    struct site site = transfer->site;
    if (!transfer->handle.generation)
        return refuse(RIGEL_EINVAL, site, "the handle is zero: it was never registered");
    if (transfer->status)
        return refuse(transfer->status, site, "%s", transfer->cause);
    if (transfer->kind == SEND && !transfer->info.has_contents)
        return refuse(RIGEL_EINVAL, site, "\"%s\" has no contents on this rank", transfer->name);
    return message->done ? rigel_event_create_at(&transfer->done, "the end of a message", site.file,
                                                 site.line)
                         : RIGEL_OK;
}

static rigel_status post(enum transfer_kind kind, rigel_handle handle,
                         const rigel_mpi_message *given, size_t size, struct site site) {
    if (!given)
        return refuse(RIGEL_EINVAL, site, "the message is NULL");
    rigel_mpi_message message;
    rigel_status status = check_up(site);
    if (status || (status = check_agreement(site)) ||
        (status = read_sized(&message, sizeof message, given, size, site)) ||
        (status = check_rank(message.peer, false, site)))
        return status;
    struct transfer *transfer = transfer_new(kind, handle, site);
    if ((status = check(transfer, &message))) {
        transfer_free(transfer);
        return status;
    }
    transfer->entry.address =
        (struct address){message.peer, EXPLICIT, {message.channel, message.tag}};
    transfer->is_synchronous = message.synchronous;
    transfer->callback = message.callback;
    transfer->callback_arg = message.callback_arg;
    if (message.done)
        *message.done = transfer->done;
    enum caller outer = caller;
    caller = MESSAGE;
    transfer_post(transfer);
    caller = outer;
    return RIGEL_OK;
}

rigel_status rigel_mpi_send_at(rigel_handle handle, const rigel_mpi_message *message, size_t size,
                               const char *file, int line) {
    return post(SEND, handle, message, size, (struct site){"rigel_mpi_send", file, line});
}

rigel_status rigel_mpi_receive_at(rigel_handle handle, const rigel_mpi_message *message,
                                  size_t size, const char *file, int line) {
    return post(RECEIVE, handle, message, size, (struct site){"rigel_mpi_receive", file, line});
}

rigel_status rigel_mpi_get_traffic_sized(rigel_mpi_traffic *traffic, size_t size) {
    struct site site = {.call = "rigel_mpi_get_traffic"};
    if (!traffic)
        return refuse(RIGEL_EINVAL, site, "the place for the answer is NULL");
    rigel_mpi_traffic ours = exchange_traffic();
    memset(traffic, 0, size);
    memcpy(traffic, &ours, MIN(size, sizeof ours));
    return check_up(site);
}
