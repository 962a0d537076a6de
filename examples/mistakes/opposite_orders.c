/* Two threads acquire the same two handles in opposite orders. */
#include "mistake.h"

#include <pthread.h>

static rigel_handle handles[2];
static pthread_barrier_t both_hold_one;

static void *take_both(void *first) {
    const rigel_handle *second = first == handles ? handles + 1 : handles;
    check(rigel_acquire(*(rigel_handle *)first, RIGEL_READ_WRITE, NULL));
    pthread_barrier_wait(&both_hold_one);
    check(rigel_acquire(*second, RIGEL_READ_WRITE, NULL));
    return NULL;
}

int main(void) {
    int x[2] = {0};
    pthread_t other;
    check(rigel_init(NULL));
    for (int i = 0; i < 2; i++)
        check(rigel_register_variable(&handles[i], "account", &x[i], sizeof *x));
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&other, NULL, take_both, &handles[1]);
    take_both(&handles[0]);
    pthread_join(other, NULL);
    check(rigel_shutdown());
}
