# yaml-language-server: $schema=scenario.schema.json
name: A queue of 400 insurance claims, on the default estimator
description: >
  Every claim here is invented. 340 have been settled and 60 are waiting. Most blocks hold only a
  few claims, so a bare share would be 0 or 1 by luck. The default estimator, a scorecard, gives each
  value some points, learnt from all the settled claims, and decides a claim by their sum.

targets: [fraud]
labels: {accept: investigate, defer: review, reject: pay}
attributes:
  kind: {}
  channel: {}
  amount: {cuts: [2500]}
  policy_months: {cuts: [6]}
  earlier_claims: {cuts: [2]}

steps:
  - type: reviewer_joined
    reviewer: claims
    losses: {accept: 2, defer: 1, reject: 8}
    note: A needless investigation costs two reviews, and paying a fraud costs eight.
  - {type: import, file: claims-queue.csv, id: claim, outcome: finding, target: fraud}
  - {type: expect, members: 76, accept: 57, defer: 150, reject: 193}

  - type: opened
    case: C401
    values: {kind: glass, channel: online, amount: 2600, policy_months: 3, earlier_claims: 3}
    note: No earlier claim is quite like this one. It is judged by the points for each of its values.
  - type: revised
    case: C401
    values: {amount: 260, earlier_claims: 0, policy_months: 30}
    corrects: true
    note: Its figures were mistyped. Corrected, it has fewer points, and later fits will learn from the true figures.

  - {type: migrated_in, case: C341, via: investigation,
     note: "Outcomes arrive. They change no points, and so no decision, until the next fit."}
  - {type: migrated_in, case: C342, via: investigation}
  - {type: migrated_out, case: C343, via: paid}
  - {type: fitted,
     note: "The engine refits when the evidence has changed by a tenth, or on request. A fit is an event, so what it moves has a cause in the log."}
  - {type: expect, members: 78, accept: 69, defer: 144, reject: 188}

  - {type: acted, case: C401, decision: accept, by: handler,
     note: A handler may go against the engine but must say why. Here the invoice was also on another claim.}

  - type: configured
    use: [kind, policy_months, earlier_claims]
    note: Comparing on fewer attributes makes a shorter scorecard, which is learnt at once.
  - {type: expect, accept: 45, defer: 162, reject: 194}
