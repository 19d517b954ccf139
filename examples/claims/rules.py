"""What claims are compared on, and what mistakes cost. The figures are invented."""

import trisect
from trisect.events import Losses, ReviewerJoined

LABELS = {"accept": "investigate", "defer": "ask for papers", "reject": "pay"}

MODEL = trisect.Model(
    targets=["fraud"],
    labels=LABELS,
    attributes={
        "kind": {},
        "channel": {},
        "amount": {"cuts": [1000, 2500, 5000]},
        "policy_months": {"cuts": [6, 12, 36]},
        "earlier_claims": {"cuts": [1, 3]},
    },
)

# The key makes it count once, however often it is appended. To change the losses, append a `ReviewerAmended` too.
REVIEWER = ReviewerJoined(reviewer="fraud unit", losses=Losses(accept=2, defer=1, reject=8), key="first reviewer")
