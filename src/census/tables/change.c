/* Decides whether a count or a GPU time has changed between the two sides of `kprof diff`. */
#include "census/tables/change.h"

#include <math.h>

/* Work need not be spread evenly over a stretch, so what scaling adds or takes is in doubt, up to
 * this share of the result. */
#define MOST_SCALING_ERROR 0.1
/* Samples and CUPTI may disagree by this share on the same work. */
#define ERROR_BETWEEN_SOURCES 0.05
/* Even exact times differ from run to run, so a smaller change alone makes no row. */
#define LEAST_LISTED_SHARE 0.02

static uint64_t capped(double number)
{
    return number < (double)INT64_MAX ? (uint64_t)number : INT64_MAX;
}

static struct measure measure_of(double scale, uint64_t old, uint64_t new, double error)
{
    struct measure measure = {{old, new}, .is_known = true};
    if (scale != 1 && old) {
        double scaled = (double)old * scale;
        measure.sides[OLD] = capped(fmax(round(scaled), 1));
        error += fmin(fabs(scaled - (double)old), MOST_SCALING_ERROR * scaled);
    }
    measure.error = capped(round(error));
    int64_t difference = (int64_t) new - (int64_t)measure.sides[OLD];
    measure.growth = (uint64_t)llabs(difference) > measure.error ? difference : 0;
    return measure;
}

static struct measure count_measure(double scale, uint64_t old, uint64_t new)
{
    struct measure measure = measure_of(scale, old, new, 0);
    /* What is gone is gone at any scale. */
    if (!new)
        measure.growth = -(int64_t)measure.sides[OLD];
    return measure;
}

/* A launch with no time is taken to lack the mean time. CUPTI's records come late, so a stretch may
 * also have more times than launches. */
static double time_error(struct figures side)
{
    double untimed = side.count && side.timed ? fabs((double)side.count - (double)side.timed) : 0;
    return (double)side.gpu_error_ns + untimed * fraction_of(side.gpu_ns, side.timed);
}

static bool is_mostly_timed(struct figures side)
{
    return side.timed >= side.count - side.count / 2;
}

static struct measure time_measure(const struct basis *basis, struct figures old,
                                   struct figures new)
{
    double error = hypot(basis->scale * time_error(old), time_error(new));
    if (basis->mixes_sources)
        error +=
            ERROR_BETWEEN_SOURCES * fmin(basis->scale * (double)old.gpu_ns, (double)new.gpu_ns);
    struct measure time = measure_of(basis->scale, old.gpu_ns, new.gpu_ns, error);
    time.is_known = basis->has_time && is_mostly_timed(old) && is_mostly_timed(new);
    time.growth *= time.is_known;
    return time;
}

/* Without --stacks, a line has sampled time, but its launches were not counted. */
static bool is_counted(struct figures side)
{
    return side.count || !side.gpu_ns;
}

struct change change_of(const struct basis *basis, struct figures old, struct figures new)
{
    struct change change = {.figures = {old, new}, .time = time_measure(basis, old, new)};
    if (!is_counted(old) && !new.count)
        return change;
    if (!is_counted(new) && !old.count)
        return change;
    change.count = count_measure(basis->scale, old.count, new.count);
    if (basis->has_operations) {
        change.syncs = count_measure(basis->scale, old.syncs, new.syncs);
        change.memcpys = count_measure(basis->scale, old.memcpys, new.memcpys);
    }
    return change;
}

bool change_is_listed(const struct change *change)
{
    return change->count.growth || change->late || change->syncs.growth || change->memcpys.growth ||
           fabs((double)change->time.growth) > LEAST_LISTED_SHARE * (double)change->time.sides[OLD];
}

static int largest_first(int64_t a, int64_t b)
{
    int order = most_first(llabs(a), llabs(b));
    return order ? order : (a < b) - (a > b);
}

int change_order(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int order = largest_first(a->time.growth, b->time.growth);
    order = order ? order : largest_first(a->count.growth, b->count.growth);
    return order ? order : strverscmp(a->name, b->name);
}

enum status change_status(const struct change *change)
{
    const struct measure *count = &change->count;
    if (count->growth > 0)
        return count->sides[OLD] ? STATUS_MORE : STATUS_NEW;
    if (count->growth < 0)
        return count->sides[NEW] ? STATUS_FEWER : STATUS_GONE;
    return STATUS_SAME;
}

int change_of_pace(const struct change *change)
{
    const struct measure *count = &change->count;
    if (!change->time.growth || !count->sides[OLD] || !count->sides[NEW])
        return 0;
    double by_count = count->growth ? fraction_of(count->sides[NEW], count->sides[OLD]) : 1;
    double by_mean = fraction_of(change->time.sides[NEW], change->time.sides[OLD]) / by_count;
    if (fabs(log(by_mean)) <= fabs(log(by_count)))
        return 0;
    return change->time.growth > 0 ? 1 : -1;
}

const char *status_name(enum status status)
{
    static const char *const names[] = {"new", "gone", "more", "fewer", "same"};
    return names[status];
}
