#include "libs/nccl/post.h"

#include "base/thread.h"
#include "libs/nccl/comm.h"
#include "libs/nccl/meeting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000, LEAST_BUSY_TIME = SECOND / 50, REDIAL_MICROSECONDS = 100000 };

_Static_assert(offsetof(struct mail, data) ==
                   offsetof(struct mail, envelope) + sizeof(struct envelope),
               "the envelope and the data are sent as one");

static const char hung_up[] = "its process has ended or hung up";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;

static struct office {
    struct link self;
    LIST_HEAD(, link) links;
    struct key alias;
    bool has_key, has_alias;
    uint64_t clock, next_tick, cpu_time;
    uint64_t own_work, others_work; /* when it was last seen, by the clock */
} office;

/* ---- The lock and the clock ---- */

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* A child has none of the threads, and so none of its parent's communicators. */
static void start_afresh(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    news = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    office = (struct office){0};
    wire_forget();
    meeting_forget_all();
    comm_forget_all();
}

static void watch_forks(void)
{
    pthread_atfork(wire_before_fork, wire_after_fork, start_afresh);
}

void post_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
}

void post_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void send_note(struct link *link, enum mail_kind kind, uint64_t number)
{
    struct mail *mail = mail_create(kind, NULL, 0);
    if (mail)
        mail->envelope.number = number;
    post_send(link, mail);
}

static void tick(void)
{
    office.clock++;
    uint64_t cpu_time = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    bool is_busy = cpu_time - office.cpu_time > LEAST_BUSY_TIME;
    office.cpu_time = cpu_time;
    if (is_busy)
        office.own_work = office.clock;
    struct link *link = NULL;
    LIST_FOREACH(link, &office.links, next)
    {
        if (STAILQ_EMPTY(&link->queue))
            send_note(link, MAIL_HEARTBEAT, is_busy);
    }
}

/* Whoever waits also keeps the clock going. */
static void wait_for(pthread_cond_t *condition)
{
    struct timespec deadline = {(time_t)(office.next_tick / SECOND),
                                (long)(office.next_tick % SECOND)};
    pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &deadline);
    uint64_t now = read_clock(CLOCK_MONOTONIC);
    if (now >= office.next_tick) {
        office.next_tick = now + SECOND;
        tick();
    }
}

void post_wait(void)
{
    wait_for(&news);
}

void post_wake(void)
{
    pthread_cond_broadcast(&news);
}

uint64_t post_clock(void)
{
    return office.clock;
}

uint64_t post_idle_seconds(bool with_own)
{
    bool own_is_later = with_own && office.own_work > office.others_work;
    return office.clock - (own_is_later ? office.own_work : office.others_work);
}

/* ---- Mail ---- */

struct mail *mail_create(enum mail_kind kind, const void *data, size_t size)
{
    struct mail *mail = malloc(sizeof *mail + size);
    if (!mail)
        return NULL;
    *mail = (struct mail){.size = size, .envelope.kind = kind};
    if (data)
        memcpy(mail->data, data, size);
    return mail;
}

struct mail *mail_take(struct mail_queue *queue)
{
    struct mail *mail = STAILQ_FIRST(queue);
    if (mail)
        STAILQ_REMOVE_HEAD(queue, next);
    return mail;
}

void mail_drop_all(struct mail_queue *queue)
{
    for (struct mail *mail; (mail = mail_take(queue));)
        free(mail);
}

static void deliver(struct link *sender, struct mail *mail)
{
    const struct envelope *envelope = &mail->envelope;
    sender->heard = office.clock;
    post_wake();
    if (envelope->kind < MAIL_JOIN) {
        comm_deliver(sender, mail);
        return;
    }
    if (envelope->kind == MAIL_JOIN)
        meeting_admit(sender, mail);
    else if (envelope->kind == MAIL_PING)
        send_note(sender, MAIL_RECEIPT, envelope->number);
    else if (envelope->kind == MAIL_RECEIPT)
        sender->receipts = envelope->number;
    else if (envelope->number)
        office.others_work = office.clock;
    free(mail);
}

/* Its time does not tell how much of a guess was right. */
static bool is_same_key(const struct key *one, const struct key *other)
{
    return !((one->words[0] ^ other->words[0]) | (one->words[1] ^ other->words[1]));
}

/* Anyone can work out an alias, so it serves only to join. */
static bool is_for_us(const struct envelope *envelope)
{
    return post_is_own(&envelope->to) ||
           (office.has_alias && is_same_key(&envelope->to, &office.alias) &&
            (envelope->kind == MAIL_JOIN || envelope->kind == MAIL_HEARTBEAT));
}

static void lose(struct link *link, const char *why)
{
    if (link->loss)
        return;
    link->loss = why;
    mail_drop_all(&link->queue);
    pthread_cond_signal(&link->has_mail);
    meeting_lose(link);
    post_wake();
}

static bool take_from_wire(void *block, size_t size)
{
    struct mail *mail = block;
    struct link *sender = NULL;
    post_lock();
    if (size >= sizeof mail->envelope && is_for_us(&mail->envelope)) {
        mail->size = size - sizeof mail->envelope;
        mail->envelope.from.address[ADDRESS_SIZE - 1] = '\0';
        sender = post_link(&mail->envelope.from, false);
    }
    if (sender)
        deliver(sender, mail);
    else
        free(mail);
    post_unlock();
    return sender;
}

/* ---- This process ---- */

const struct card *post_own_card(void)
{
    if (!office.has_key)
        arc4random_buf(&office.self.card.key, sizeof office.self.card.key);
    office.has_key = true;
    return &office.self.card;
}

bool post_is_own(const struct key *key)
{
    return is_same_key(key, &post_own_card()->key);
}

static ncclResult_t listen_at(const char *address, int *port)
{
    const char *why = wire_listen(address, port);
    return why ? status_report(ncclSystemError, "cannot listen at %s: %s", address, why)
               : ncclSuccess;
}

ncclResult_t post_open(bool needed)
{
    char host[HOST_SIZE], address[ADDRESS_SIZE];
    if (*post_own_card()->address)
        return ncclSuccess;
    const char *why = wire_open(take_from_wire, offsetof(struct mail, envelope));
    if (why)
        return needed ? status_report(ncclSystemError, "cannot reach other processes: %s", why)
                      : ncclSuccess;
    if (!address_choose(host))
        return status_report(ncclSystemError, "no network interface fits; set NCCL_SOCKET_IFNAME "
                                              "to one that is up, or to lo on one machine");
    int port = 0;
    snprintf(address, sizeof address, "%s:0", host);
    RETURN_ON_FAILURE(listen_at(address, &port));
    snprintf(office.self.card.address, ADDRESS_SIZE, "%s:%d", host, port);
    return ncclSuccess;
}

ncclResult_t post_open_alias(const struct card *alias)
{
    int port = 0;
    if (!office.has_alias || !is_same_key(&alias->key, &office.alias))
        RETURN_ON_FAILURE(listen_at(alias->address, &port));
    office.alias = alias->key;
    office.has_alias = true;
    return ncclSuccess;
}

/* ---- Other processes ---- */

static void on_loss(struct outlet *outlet)
{
    post_lock();
    lose((struct link *)outlet, hung_up);
    post_unlock();
}

static void *carry_mail(void *data)
{
    struct link *link = data;
    const char *why = NULL;
    for (uint64_t tries = 0; (why = wire_connect(&link->outlet, link->card.address)); tries++) {
        if (!link->is_patient || status_is_overdue(tries / 10, FOR_JOINING))
            break;
        usleep(REDIAL_MICROSECONDS);
    }
    post_lock();
    while (!why && !link->loss) {
        struct mail *mail = mail_take(&link->queue);
        if (!mail) {
            wait_for(&link->has_mail);
            continue;
        }
        post_unlock();
        if (!wire_send(&link->outlet, &mail->envelope, sizeof mail->envelope + mail->size))
            why = hung_up;
        free(mail);
        post_lock();
    }
    lose(link, why);
    post_unlock();
    wire_close(&link->outlet);
    return NULL;
}

struct link *post_link(const struct card *card, bool is_patient)
{
    if (post_is_own(&card->key) || (office.has_alias && is_same_key(&card->key, &office.alias)))
        return &office.self;
    struct link *link = NULL;
    LIST_FOREACH(link, &office.links, next)
    {
        if (is_same_key(&link->card.key, &card->key) && !(is_patient && link->loss))
            return link;
    }
    if (!(link = malloc(sizeof *link)))
        return NULL;
    *link = (struct link){.outlet.on_loss = on_loss,
                          .card = *card,
                          .queue = STAILQ_HEAD_INITIALIZER(link->queue),
                          .has_mail = PTHREAD_COND_INITIALIZER,
                          .heard = office.clock,
                          .is_patient = is_patient};
    LIST_INSERT_HEAD(&office.links, link, next);
    if (!thread_start_detached(carry_mail, link))
        link->loss = "a thread cannot be started";
    send_note(link, MAIL_HEARTBEAT, false); /* so that we do not pass for a stranger */
    return link;
}

void post_send(struct link *link, struct mail *mail)
{
    if (!mail)
        lose(link, "host memory has run out");
    if (!mail || link->loss) {
        free(mail);
        return;
    }
    mail->envelope.to = link->card.key;
    mail->envelope.from = *post_own_card();
    if (link == &office.self) {
        deliver(link, mail);
        return;
    }
    link->has_unconfirmed |= mail->envelope.kind < MAIL_JOIN;
    STAILQ_INSERT_TAIL(&link->queue, mail, next);
    pthread_cond_signal(&link->has_mail);
}

const char *post_absence(const struct link *link)
{
    /* Heartbeats come about once a second, so a shorter limit would mistake a pause for silence. */
    uint64_t silence = office.clock - link->heard;
    if (link->loss || link == &office.self || link->is_patient || silence < 3 ||
        !status_is_overdue(silence, FOR_SILENCE))
        return link->loss;
    return "its process or machine has fallen silent (if a debugger has stopped it, "
           "set " TIMEOUT_VARIABLE "=0)";
}

uint64_t post_ask_for_receipt(struct link *link)
{
    if (link->has_unconfirmed)
        send_note(link, MAIL_PING, ++link->pings);
    link->has_unconfirmed = false;
    return link->pings;
}
