#include "budget/governor.h"

#include "base/scoped.h"

#define SHORTEST_LOOK_NS (500 * MICROSECONDS)
#define LONGEST_SLEEP_NS (100 * MILLISECONDS)
#define STARVED_NS (1 * SECONDS)
#define MOST_DEBT_NS (12.0 * MILLISECONDS)
#define TOLERATED_DEBT_NS (2.0 * MILLISECONDS)
#define FIRST_STAY_NS (1 * MILLISECONDS) /* a pilot: long enough to count, and short enough to be wrong about */
#define FIRST_REST_NS (25 * MILLISECONDS)
/* A lower priority only counts as a later arrival, so that nobody waits for ever. */
#define PRIORITY_STEP_NS (200 * MILLISECONDS)
/* Probes that stay leave some of the spare allowance to those that wait. */
#define LASTING_SHARE_OF_SPARE 0.85

enum {
    MAX_STAY_DOUBLINGS = 4,
    MAX_REST_DOUBLINGS = 8
};

typedef struct {
    const Ledger *ledger;
    double pause_ns;
    double spare_rate;
    double admitted_rate;
    int admitted_count;
    double shortfall_ns; /* of the first claim that has to wait */
} Account;

/* What has to be saved up to run at this rate for so long, and then to take probes out. */
static double savings_needed_ns(const Account *account, double rate, int64_t duration_ns)
{
    return account->pause_ns + fmax(rate - account->spare_rate, 0) * (double)duration_ns;
}

static int compare_dearest_first(const void *a, const void *b)
{
    return COMPARE((*(Claim *const *)b)->rate, (*(Claim *const *)a)->rate);
}

static int64_t place_in_queue_ns(const Claim *claim)
{
    return claim->queued_ns + claim->priority * PRIORITY_STEP_NS;
}

static int compare_first_in_queue(const void *a, const void *b)
{
    return COMPARE(place_in_queue_ns(*(Claim *const *)a), place_in_queue_ns(*(Claim *const *)b));
}

/* A probe that is never hit still has to be watched, and put into each new process. Where that alone is too much, they
 * all have to go. */
static bool is_upkeep_too_dear(const Account *account)
{
    return account->ledger->balance_ns < -(account->spare_rate == 0 ? TOLERATED_DEBT_NS : MOST_DEBT_NS);
}

static void evict_dearest(Account *account, GPtrArray *admitted)
{
    g_ptr_array_sort(admitted, compare_dearest_first);
    EACH_POINTER (Claim, claim, admitted) {
        bool rest_fits = account->admitted_rate <= account->spare_rate * LASTING_SHARE_OF_SPARE || claim->rate == 0;
        if (rest_fits && !is_upkeep_too_dear(account))
            break;
        account->admitted_rate -= claim->rate;
        account->admitted_count--;
        claim->is_admitted = false;
        claim->queued_ns =
            account->ledger->now_ns + (claim->rests ? FIRST_REST_NS << MIN(claim->stays, MAX_REST_DOUBLINGS) : 0);
    }
}

/* Strictly in order, or cheap newcomers would keep spending what a dear one is waiting for. Stays grow longer, so that
 * less of the allowance goes to stops. */
static bool admit_in_order(Account *account, GPtrArray *waiting)
{
    bool admitted = false;
    g_ptr_array_sort(waiting, compare_first_in_queue);
    EACH_POINTER (Claim, claim, waiting) {
        int64_t stay_ns = FIRST_STAY_NS << MIN(claim->stays, MAX_STAY_DOUBLINGS);
        double rate = account->admitted_rate + claim->rate;
        account->pause_ns += claim->change_ns;
        double pilot_ns = account->pause_ns + savings_needed_ns(account, rate, FIRST_STAY_NS);
        double needed_ns = account->pause_ns + savings_needed_ns(account, rate, stay_ns);
        /* Savings never pass the cap, so no more is asked, unless it is to join others. */
        double most_ns = admitted ? fmax(pilot_ns, LEDGER_MAX_SAVINGS_NS) : LEDGER_MAX_SAVINGS_NS;
        account->shortfall_ns = fmin(needed_ns, most_ns) - account->ledger->balance_ns;
        if (account->shortfall_ns > 0) {
            account->pause_ns -= claim->change_ns;
            break;
        }
        account->admitted_rate = rate;
        account->admitted_count++;
        claim->is_admitted = admitted = true;
        claim->stays++;
    }
    return admitted;
}

/* Probes that take nearly all of the allowance, though no more, would keep the queue waiting for ever. */
static bool is_queue_starved(const Account *account, const GPtrArray *waiting)
{
    if (account->admitted_rate > account->spare_rate * LASTING_SHARE_OF_SPARE &&
        account->admitted_rate <= account->spare_rate)
        EACH_POINTER (Claim, claim, waiting)
            if (account->ledger->now_ns - claim->queued_ns > STARVED_NS)
                return true;
    return false;
}

static int64_t time_until_spent_ns(const Account *account)
{
    double excess_rate = account->admitted_rate - account->spare_rate;
    double left_ns = excess_rate > 0 ? (account->ledger->balance_ns - account->pause_ns) / excess_rate : INFINITY;
    return (int64_t)fmin(fmax(left_ns, SHORTEST_LOOK_NS), GOVERNOR_LONGEST_LOOK_NS);
}

static int64_t time_until_saved_ns(const Account *account)
{
    double wait_ns = account->shortfall_ns > 0 ? account->shortfall_ns / account->spare_rate : INFINITY;
    return (int64_t)fmin(fmax(wait_ns, GOVERNOR_LONGEST_LOOK_NS), LONGEST_SLEEP_NS);
}

int64_t governor_decide(const GPtrArray *claims, const Ledger *ledger, double pause_ns)
{
    Account account = {.ledger = ledger, .pause_ns = pause_ns, .spare_rate = ledger_spare_rate(ledger)};
    g_autoptr(GPtrArray) admitted = g_ptr_array_new();
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    EACH_POINTER (Claim, claim, claims) {
        claim->is_admitted &= !claim->is_withdrawn;
        if (claim->is_admitted) {
            g_ptr_array_add(admitted, claim);
            account.admitted_rate += claim->rate;
            account.admitted_count++;
        } else if (!claim->is_withdrawn && claim->queued_ns <= ledger->now_ns) {
            g_ptr_array_add(waiting, claim);
        }
    }
    bool is_spent = account.admitted_rate > account.spare_rate &&
                    ledger->balance_ns < savings_needed_ns(&account, account.admitted_rate, SHORTEST_LOOK_NS);
    if (is_spent || is_upkeep_too_dear(&account) || is_queue_starved(&account, waiting))
        evict_dearest(&account, admitted);
    else if (!ledger_is_overdrawn(ledger) && admit_in_order(&account, waiting))
        return MIN(FIRST_STAY_NS, time_until_spent_ns(&account));
    return account.admitted_count ? time_until_spent_ns(&account) : time_until_saved_ns(&account);
}
