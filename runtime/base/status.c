#include "base/status.h"

#include "base/caller.h"
#include "base/lock.h"
#include "base/log.h"

/* `fail` writes `message`, and the program reads `shown`. They are separate because a call that
 * succeeds may meet failures on its way, which must not replace the program's last message. */
static _Thread_local struct text message, shown;
static _Thread_local uint64_t message_number; /* of `shown`, while that is returned and unread */

/* The failures that were returned and never read, so that a program which ignores a status is still
 * told. */
static struct {
    struct lock lock;
    uint64_t returned, reported; /* the last message's number, now and at the last report */
    uint64_t count;
    uint64_t first_number;
    struct text first;
} unread;

void status_show(const char *text) {
    message_number = 0;
    text_clear(&shown);
    text_add(&shown, "%s", text);
}

void status_format(const char *format, ...) {
    struct text fresh = {0}; /* the arguments may point into the old message */
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&fresh, format, arguments);
    va_end(arguments);
    text_clear(&message);
    text_add(&message, "%s", fresh.chars);
}

const char *status_message(void) {
    return message.chars;
}

rigel_status status_return(rigel_status status, const char *call, struct site site) {
    if (call && this_thread.call_name)
        call = this_thread.call_name;
    if (call && site.file)
        fail(status, "%s at %s: %s", call, site_of(site).chars, message.chars);
    else if (call)
        fail(status, "%s: %s", call, message.chars);
    status_show(message.chars);
    if (status == RIGEL_EBUSY)
        return status; /* an answer, not a mistake */

    LOCK_SCOPE(&unread.lock);
    message_number = ++unread.returned;
    unread.count++;
    if (!unread.first_number) {
        unread.first_number = message_number;
        unread.first = message;
    }
    return status;
}

void status_report_unread(void) {
    LOCK_SCOPE(&unread.lock);
    if (unread.count) /* if the first has been read, the words of the others are gone */
        log_line(LOG_WARNING, "%llu call%s failed and the program never read why%s%s",
                 (unsigned long long)unread.count, plural(unread.count),
                 unread.first_number ? "; the first: " : "",
                 unread.first_number ? unread.first.chars : "");
    unread.reported = unread.returned;
    unread.count = unread.first_number = 0;
}

void status_after_fork(void) {
    unread.reported = unread.returned;
    unread.count = unread.first_number = 0;
    unread.lock = (struct lock){0};
}

void status_take_back(void) {
    if (!message_number)
        return;
    lock_take(&unread.lock);
    if (message_number > unread.reported)
        unread.count--;
    if (unread.first_number == message_number)
        unread.first_number = 0;
    lock_drop(&unread.lock);
    message_number = 0;
}

const char *rigel_error_message(void) {
    status_take_back();
    return shown.chars;
}

const char *rigel_status_name(rigel_status status) {
    switch (status) {
    case RIGEL_OK: return "RIGEL_OK";
    case RIGEL_EINVAL: return "RIGEL_EINVAL";
    case RIGEL_ESTATE: return "RIGEL_ESTATE";
    case RIGEL_ENOMEM: return "RIGEL_ENOMEM";
    case RIGEL_ESYSTEM: return "RIGEL_ESYSTEM";
    case RIGEL_EBUSY: return "RIGEL_EBUSY";
    case RIGEL_ENOWORKER: return "RIGEL_ENOWORKER";
    case RIGEL_EDEADLOCK: return "RIGEL_EDEADLOCK";
    case RIGEL_ETASK: return "RIGEL_ETASK";
    case RIGEL_ELAUNCH: return "RIGEL_ELAUNCH";
    case RIGEL_EDEVICE: return "RIGEL_EDEVICE";
    case RIGEL_ETIMEOUT: return "RIGEL_ETIMEOUT";
    case RIGEL_ECANCELED: return "RIGEL_ECANCELED";
    case RIGEL_ECHECK: return "RIGEL_ECHECK";
    }
    return "an unknown status";
}
