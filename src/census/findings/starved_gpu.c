/* Finds a loop in which the GPU waits again and again for long work on the CPU. */
#include "census/findings/finding.h"

void find_starved_gpu(struct search *search)
{
    const struct recurring_gaps *gaps = &search->long_gaps;
    struct finding *finding =
        gaps->count >= FEWEST_STEPS ? finding_add(search, "starved_gpu", gaps->ns, true) : NULL;
    if (!finding)
        return;
    finding->evidence = text_format(
        "Starved GPU: it had no work %s times, for %s on average, until the CPU launched more",
        COUNT_TEXT(gaps->count), DURATION_TEXT(gaps->ns / gaps->count));
    finding->place = gaps_place(gaps);
    finding->advice = text_format(
        "Look at what the CPU does just before %s. %s. A server that only waits for requests needs "
        "no change",
        finding->place ? "it launches there" : "each step",
        gaps->is_in_pytorch
            ? "If it waits for a DataLoader, raise num_workers and set pin_memory=True"
            : "If it reads or prepares input, do that ahead, in other threads or processes");
}
