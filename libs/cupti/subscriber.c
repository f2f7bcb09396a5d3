/* The one subscriber that a process can have, and the callbacks that it wants. */
#include "libs/cupti/cupti.h"

#include <pthread.h>

typedef void callback_function(void *data, enum domain domain, uint32_t id, const void *details);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct subscriber {
    callback_function *function; /* or NULL */
    void *data;
    bool exists;
} subscriber;
static atomic_bool wanted[DOMAIN_COUNT][ID_LIMIT];

/* The last is for CUPTI's own fatal errors, of which we have none to tell. */
static const enum domain domains[] = {DOMAIN_DRIVER, DOMAIN_RUNTIME, DOMAIN_RESOURCE, DOMAIN_STATE};

bool subscriber_wants(enum domain domain, uint32_t id)
{
    return wanted[domain][id];
}

void subscriber_call(enum domain domain, uint32_t id, const void *data)
{
    if (!wanted[domain][id])
        return;
    pthread_mutex_lock(&lock);
    struct subscriber current = subscriber;
    pthread_mutex_unlock(&lock);
    if (current.function)
        current.function(current.data, domain, id, data);
}

static void switch_domain(enum domain domain, bool on)
{
    for (size_t id = 0; id < ID_LIMIT; id++)
        wanted[domain][id] = on;
}

void subscriber_remove(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        switch_domain(domains[i], false);
    subscriber = (struct subscriber){0};
    pthread_mutex_unlock(&lock);
}

EXPORTED enum result cuptiSubscribe(struct subscriber **handle, callback_function *function,
                                    void *data)
{
    REQUIRE(handle);
    pthread_mutex_lock(&lock);
    bool is_first = !subscriber.exists;
    if (is_first)
        subscriber = (struct subscriber){function, data, true};
    pthread_mutex_unlock(&lock);
    if (!is_first)
        return fail(CUPTI_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    *handle = &subscriber;
    return CUPTI_SUCCESS;
}

/* The parameters only name the subscriber, for the error of one that comes later. */
EXPORTED enum result cuptiSubscribe_v2(struct subscriber **handle, callback_function *function,
                                       void *data, const void *names)
{
    (void)names;
    return cuptiSubscribe(handle, function, data);
}

static bool is_subscribed(const struct subscriber *handle)
{
    return handle == &subscriber && subscriber.exists;
}

/* It may follow cuptiFinalize, which has removed the subscriber already. */
EXPORTED enum result cuptiUnsubscribe(const struct subscriber *handle)
{
    REQUIRE(handle == &subscriber);
    subscriber_remove();
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiSupportedDomains(size_t *count, const enum domain **table)
{
    REQUIRE(count && table);
    *count = COUNT_OF(domains);
    *table = domains;
    return CUPTI_SUCCESS;
}

static enum result prepare(bool on, const struct subscriber *handle, enum domain domain)
{
    static atomic_bool reported[DOMAIN_COUNT];
    REQUIRE(is_subscribed(handle) && domain && domain < DOMAIN_COUNT);
    if (on && (domain == DOMAIN_SYNCHRONIZE || domain == DOMAIN_NVTX))
        return lack(&reported[domain], "domain of callbacks", domain);
    return on ? calls_listen() : CUPTI_SUCCESS;
}

EXPORTED enum result cuptiEnableCallback(uint32_t on, const struct subscriber *handle,
                                         enum domain domain, uint32_t id)
{
    static atomic_bool reported[ID_LIMIT];
    REQUIRE(id < ID_LIMIT);
    enum result result = prepare(on, handle, domain);
    if (result == CUPTI_SUCCESS && on && domain == DOMAIN_RESOURCE && !resources_has_callback(id))
        return lack(&reported[id], "resource callback", id);
    if (result == CUPTI_SUCCESS)
        wanted[domain][id] = on;
    return result;
}

EXPORTED enum result cuptiEnableDomain(uint32_t on, const struct subscriber *handle,
                                       enum domain domain)
{
    enum result result = prepare(on, handle, domain);
    if (result == CUPTI_SUCCESS)
        switch_domain(domain, on);
    return result;
}

EXPORTED enum result cuptiEnableAllDomains(uint32_t on, const struct subscriber *handle)
{
    enum result result = CUPTI_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(domains) && result == CUPTI_SUCCESS; i++)
        result = cuptiEnableDomain(on, handle, domains[i]);
    return result;
}

EXPORTED enum result cuptiGetCallbackState(uint32_t *on, const struct subscriber *handle,
                                           enum domain domain, uint32_t id)
{
    REQUIRE(on && id < ID_LIMIT);
    enum result result = prepare(false, handle, domain);
    if (result == CUPTI_SUCCESS)
        *on = wanted[domain][id];
    return result;
}
