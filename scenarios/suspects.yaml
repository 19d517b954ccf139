# yaml-language-server: $schema=scenario.schema.json
name: Eleven suspects, from the paper on S-rough sets and three-way decisions
description: >
  Eleven suspects fall into five blocks of people whom the investigators cannot tell apart. Each is
  to be detained, held for more inquiries, or released. The blocks, the migrations and the assumed
  probability are those of "Multi-users S-rough sets model based on three-way decisions". The
  profile names and the losses are invented; the losses are chosen to give the paper's result.

targets: [involved]
labels: {accept: detain, defer: delay, reject: release}
attributes: [profile]
estimator: ratio

steps:
  - {type: opened, case: x0, values: {profile: a}, outcome: involved,
     note: "The set X of those thought to be involved is x0, x3, x4, x8 and x10. With no reviewer yet, every case waits."}
  - {type: opened, case: x1, values: {profile: a}, outcome: outside}
  - {type: opened, case: x2, values: {profile: b}, outcome: outside}
  - {type: opened, case: x3, values: {profile: c}, outcome: involved}
  - {type: opened, case: x4, values: {profile: d}, outcome: involved}
  - {type: opened, case: x5, values: {profile: c}, outcome: outside}
  - {type: opened, case: x6, values: {profile: b}, outcome: outside}
  - {type: opened, case: x7, values: {profile: e}, outcome: outside}
  - {type: opened, case: x8, values: {profile: d}, outcome: involved}
  - {type: opened, case: x9, values: {profile: b}, outcome: outside}
  - {type: opened, case: x10, values: {profile: e}, outcome: involved}

  - type: reviewer_joined
    reviewer: investigator
    thresholds: {alpha: 3/4, beta: 1/4}
    tag: start
    note: An investigator detains when at least 3/4 of a block is involved, and releases at 1/4 or less.
  - {type: expect, members: [x0, x3, x4, x8, x10], accept: [x4, x8], reject: [x2, x6, x9]}

  - {type: migrated_out, case: x3, via: alibi,
     note: "The facts change. Each change moves a block's share, and with it the others in that block."}
  - {type: migrated_in, case: x2, via: witness}
  - {type: migrated_in, case: x9, via: witness}
  - {type: revised, case: x6, values: {profile: c}}

  - type: expect
    note: >
      X′ (kept) is X less those who moved out, and X* (members) adds those who moved in. The lower
      approximation is the blocks wholly in X*; the upper, those that touch it.
    since: start
    kept: [x0, x4, x8, x10]
    members: [x0, x2, x4, x8, x9, x10]
    lower: [x2, x4, x8, x9]
    upper: [x0, x1, x2, x4, x7, x8, x9, x10]
  - {type: expect, probability: {x0: 1/2, x2: 1, x3: 0, x4: 1, x7: 1/2}}
  - {type: expect, accept: [x2, x4, x8, x9], defer: [x0, x1, x7, x10], reject: [x3, x5, x6]}

  - type: assessed
    probability: 0.265
    tag: assumed
    note: The paper now leaves the counted shares aside, and assumes one probability for everyone.
  - type: reviewer_amended
    reviewer: investigator
    note: >
      What then sets the blocks apart is what a mistake would cost in each. Every pair of losses is
      [if involved, if not], and the action with the least expected loss wins.
    losses: {accept: [0, 3], defer: [6, 1], reject: [20, 0]}
    exceptions:
      - {where: {profile: b}, losses: {accept: [0, 6], defer: [2, 1], reject: [10, 0]}}
      - {where: {profile: c}, losses: {accept: [0, 10], defer: [2, 2], reject: [5, 0]}}
      - {where: {profile: d}, losses: {accept: [0, 8], defer: [1, 3], reject: [4, 0]}}
      - {where: {profile: e}, losses: {accept: [0, 5], defer: [9, 2], reject: [30, 0]}}
  - {type: expect, accept: [x0, x1, x7, x10], defer: [x2, x9], reject: [x3, x4, x5, x6, x8]}
