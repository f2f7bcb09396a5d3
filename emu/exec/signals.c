/* Turns a SIGSEGV or SIGBUS in a kernel into the end of its cluster, and passes on all others.
 *
 * A program may install a handler at any time, and we then put ours in front of it again. Its
 * handler may in turn call or restore the one that it displaced. So that this leads on and not
 * round in a circle, each of our layers has an entry point of its own. */
#include "base/x86/cpu.h"
#include "base/x86/signal.h"
#include "emu/exec/fault.h"
#include "emu/observer.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    ALTERNATE_STACK = 256 << 10,
    LAYERS = 8,
    /* Looking at the handlers takes two system calls, which a run of short launches would feel. */
    CYCLES_BETWEEN_LOOKS = 1 << 16,
};

struct chain {
    struct sigaction behind[LAYERS]; /* the program's action behind each layer */
    unsigned count;
};

/* The signal handler reads `watched`, so its storage must not be allocated on first use. */
static _Thread_local struct cluster *watched __attribute__((tls_model("initial-exec")));
static _Thread_local bool thread_ready __attribute__((tls_model("initial-exec")));

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t stack_key;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t last_look;

static struct chain *chain_of(int number)
{
    static struct chain segv, bus;
    return number == SIGSEGV ? &segv : &bus;
}

static void pass_on(struct sigaction *programs, int number, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = *programs;
    bool was_sent = info->si_code <= 0;
    if (action.sa_handler == SIG_IGN && was_sent)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        /* A fault happens again on return, and then ends the process where it stood. */
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (was_sent)
            raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        *programs = (struct sigaction){.sa_handler = SIG_DFL};
    sigorset(&action.sa_mask, &action.sa_mask, &context->uc_sigmask);
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    pthread_sigmask(SIG_SETMASK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void on_signal(unsigned layer, int number, siginfo_t *info, void *untyped_context)
{
    ucontext_t *context = untyped_context;
    struct cluster *cluster = watched;
    uintptr_t depth = cluster ? signal_stack_pointer(context) - (uintptr_t)cluster->stacks.base : 0;
    if (EMU_OBSERVES(faulted) && info->si_code == SEGV_ACCERR &&
        emu_observer->faulted(info->si_addr, signal_instruction(context), signal_was_write(context),
                              cluster != NULL))
        return;
    if (!cluster || depth >= cluster->stacks.size || info->si_code <= 0) {
        pass_on(&chain_of(number)->behind[layer], number, info, context);
        return;
    }
    cluster->aborted = cluster->signal.raised = true;
    cluster->signal.address_known = info->si_code != SI_KERNEL;
    cluster->signal.address = (uintptr_t)info->si_addr;
    cluster->signal.sp = cluster->stacks.base + depth;
    signal_resume_at(context, &cluster->scheduler);
}

#define EACH_LAYER(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE_ENTRY(layer)                                               \
    static void enter_##layer(int number, siginfo_t *info, void *context) \
    {                                                                     \
        on_signal(layer, number, info, context);                          \
    }
#define NAME_ENTRY(layer) enter_##layer,
EACH_LAYER(DEFINE_ENTRY)
static void (*const entries[LAYERS])(int, siginfo_t *, void *) = {EACH_LAYER(NAME_ENTRY)};

static void get_in_front(int number)
{
    struct chain *chain = chain_of(number);
    struct sigaction current;
    if (sigaction(number, NULL, &current))
        return;
    /* A program that saves our handler with `signal` and restores it later loses its flags. */
    unsigned layer = 0;
    while (layer < LAYERS && current.sa_sigaction != entries[layer])
        layer++;
    if (layer < LAYERS && (current.sa_flags & SA_SIGINFO))
        return;
    if (layer == LAYERS) {
        layer = 0;
        while (layer < chain->count && layer < LAYERS - 1 &&
               chain->behind[layer].sa_handler != current.sa_handler)
            layer++;
        chain->count += layer == chain->count;
        chain->behind[layer] = current;
    }
    struct sigaction ours = {.sa_sigaction = entries[layer], .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(number, &ours, NULL);
}

void signals_claim(void)
{
    uint64_t now = cpu_cycles();
    if (now - atomic_load_explicit(&last_look, memory_order_acquire) < CYCLES_BETWEEN_LOOKS)
        return;
    pthread_mutex_lock(&lock);
    get_in_front(SIGSEGV);
    get_in_front(SIGBUS);
    atomic_store_explicit(&last_look, cpu_cycles(), memory_order_release);
    pthread_mutex_unlock(&lock);
}

static void free_alternate_stack(void *stack)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(stack, ALTERNATE_STACK);
}

static void create_key(void)
{
    pthread_key_create(&stack_key, free_alternate_stack);
}

static void prepare_thread(void)
{
    thread_ready = true;
    pthread_once(&key_once, create_key);
    stack_t current;
    if (sigaltstack(NULL, &current) || !(current.ss_flags & SS_DISABLE))
        return;
    void *stack = mmap(NULL, ALTERNATE_STACK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = ALTERNATE_STACK}, NULL);
    pthread_setspecific(stack_key, stack);
}

void signals_watch(struct cluster *cluster)
{
    if (!thread_ready)
        prepare_thread();
    watched = cluster;
}
