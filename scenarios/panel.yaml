# yaml-language-server: $schema=scenario.schema.json
name: A panel that disagrees, under each policy
description: >
  Five batches of parts, all invented, may be faulty. Three reviewers weigh a needless recall against
  a missed fault differently. The probabilities never move here; only the panel and its policy do.

targets: [faulty]
labels: {accept: recall, defer: inspect, reject: ship}
attributes: [line]
estimator: ratio

steps:
  - {type: opened, case: A, values: {line: a}}
  - {type: opened, case: B, values: {line: b}}
  - {type: opened, case: C, values: {line: c}}
  - {type: opened, case: D, values: {line: d}}
  - {type: opened, case: E, values: {line: e}}
  - {type: assessed, where: {line: a}, probability: 0.04,
     note: A laboratory supplies each production line's chance of a fault.}
  - {type: assessed, where: {line: b}, probability: 0.15}
  - {type: assessed, where: {line: c}, probability: 0.55}
  - {type: assessed, where: {line: d}, probability: 0.7}
  - {type: assessed, where: {line: e}, probability: 0.9}

  - type: reviewer_joined
    reviewer: finance
    losses: {accept: 5, defer: 1, reject: 5}
    note: To finance, either mistake costs five inspections.
  - {type: expect, accept: [E], defer: [C, D], reject: [A, B]}
  - type: reviewer_joined
    reviewer: safety
    losses: {accept: 2, defer: 1, reject: 20}
    note: To safety, a missed fault costs twenty. The default policy, conservative, acts only when all agree.
  - {type: expect, accept: [E], defer: [B, C, D], reject: [A]}

  - {type: configured, policy: risky, note: "Under risky, one voice is enough to recall. Shipping still takes everyone."}
  - {type: expect, accept: [C, D, E], defer: [B], reject: [A]}

  - {type: configured, policy: weighted, note: "Under weighted, the panel has one pair of thresholds: the mean of its members'."}
  - {type: expect, accept: [D, E], defer: [B, C], reject: [A]}
  - {type: reviewer_amended, reviewer: finance, weight: 3, note: More weight pulls the mean towards a reviewer.}
  - {type: expect, accept: [E], defer: [C, D], reject: [A, B]}

  - type: reviewer_joined
    reviewer: quality
    thresholds: {alpha: 0.52, beta: 0.1}
    note: A reviewer may give thresholds in place of losses.
  - type: configured
    policy: {alpha: median, beta: median}
    note: Thresholds can also be pooled by min, max, mean or median. The median lets the majority decide.
  - {type: expect, accept: [C, D, E], defer: [B], reject: [A]}

  - {type: reviewer_left, reviewer: safety, note: "When a reviewer leaves, those who remain decide."}
  - {type: expect, accept: [D, E], defer: [C], reject: [A, B]}
