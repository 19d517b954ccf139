# yaml-language-server: $schema=scenario.schema.json
name: A help desk's triage, with several targets and transfers that fire
description: >
  An invented help desk asks of each ticket whether it is an outage and whether it is a breach.
  Nobody records those outcomes by hand: declared transfers do, when a ticket's facts meet their
  conditions. An outage ends, but a breach stays on the record.
  Seven tickets are too few for a scorecard, so it goes by the bare shares.

targets: {outage: {}, breach: {direction: in-only}}
labels: {accept: escalate, defer: look, reject: routine}
attributes: {service: {}, users_down: {}, data_exposed: {}, state: {}}
use: [service]
transfers:
  widespread: {into: outage, when: {users_down: {at_least: 50}}}
  restored: {out_of: outage, when: {state: restored}}
  exposure: {into: breach, when: {data_exposed: yes}}
estimator: ratio

steps:
  - type: reviewer_joined
    reviewer: duty
    thresholds: {alpha: 0.6, beta: 0.3}
    exceptions:
      - {target: breach, thresholds: {alpha: 0.3, beta: 0.1}}
    note: The duty manager is quicker to escalate a possible breach than a possible outage.

  - {type: opened, case: T1, values: {service: printing, users_down: 2}, outcome: outside, at: 2024-03-04T09:00}
  - {type: opened, case: T2, values: {service: printing, users_down: 1}}
  - {type: opened, case: T3, values: {service: login, users_down: 4}, at: 2024-03-04T10:00}
  - {type: opened, case: T4, values: {service: login, users_down: 300},
     note: This ticket meets a condition as it opens. The engine records the migration as an event of its own.}
  - {type: expect, target: outage, members: [T4], accept: [T3, T4], reject: [T1, T2]}

  - {type: opened, case: T5, values: {service: login, users_down: 8}, at: 2024-03-04T11:00}
  - {type: revised, case: T5, values: {users_down: 80}, at: 2024-03-04T11:30,
     note: "A revision fires a transfer too, when it turns the condition from false to true."}
  - {type: opened, case: T6, values: {service: login, data_exposed: yes}, at: 2024-03-04T14:00,
     note: Each target is decided on its own. A ticket accepted for both is shown as a conflict.}
  - {type: expect, target: breach, members: [T6], accept: [T3, T4, T5, T6], conflict: [T3, T4, T5, T6]}

  - {type: revised, case: T4, values: {state: restored}, at: 2024-03-05T08:00,
     note: A transfer out of a target fires only on its members.}
  - {type: revised, case: T2, values: {state: restored}}
  - {type: expect, target: outage, members: [T5], defer: [T3, T4, T5, T6], conflict: []}

  - {type: revised, case: T6, values: {users_down: 500}, at: 2024-03-05T09:00,
     note: "No member leaves an in-only target, so this breach does not become an outage."}
  - {type: opened, case: T7, values: {service: printing, users_down: 60}, outcome: outside,
     note: An outcome that the event states wins over any transfer. This was planned maintenance.}
  - {type: expect, target: breach, members: [T6]}
  - {type: expect, target: outage, members: [T5], reject: [T1, T2, T7]}
