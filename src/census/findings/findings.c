/* Runs every finding over a census. */
#include "census/findings/findings.h"

#include "census/findings/finding.h"

finding_list findings_of(const struct census *census)
{
    finding_list findings = {0};
#define X(name) find_##name(census, &findings);
    FINDINGS(X)
#undef X
    return findings;
}

void findings_free(finding_list *findings)
{
    vector_each(finding, findings) {
        free(finding->evidence);
        free(finding->place);
    }
    free(findings->items);
}
