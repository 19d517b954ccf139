# yaml-language-server: $schema=scenario.schema.json
name: Two years of invented loans, for an auditor to question
description: >
  Every loan here is invented. A loan defaults when three payments are missed, and counts as
  evidence at 180 days. Keep the log with --log, and ask it how its decisions came about: the
  manual's page on auditing does just that.

targets: [defaulted]
labels: {accept: refuse, defer: review, reject: lend}
attributes:
  history: {}
  purpose: {}
  months: {cuts: [24]}
  region: {}
  income: {cost: 0.01}
  missed: {cuts: [3]}
use: [history, months]
transfers:
  arrears: {into: defaulted, when: {missed: {at_least: 3}}}
  recovered: {out_of: defaulted}
horizon: 180d

steps:
  - {type: reviewer_joined, reviewer: credit, losses: {accept: 1, defer: 0.4, reject: 2}, by: board}
  - {type: import, file: loans-2023.csv, id: loan, time: date}
  - {type: reviewer_joined, reviewer: risk, losses: {accept: 1, defer: 0.4, reject: 2.6}, by: board,
     at: 2024-01-01, tag: new-year, note: A second reviewer fears a default more. The panel lends only if both would.}
  - {type: configured, use: [history, purpose, months], by: risk,
     note: There is now enough evidence to tell purposes apart.}
  - {type: import, file: loans-2024.csv}
  - {type: expect, members: 131, accept: 83, defer: 246, reject: 191}

  - {type: opened, case: L521, values: {history: thin, purpose: business, months: 12, region: south, missed: 0},
     at: 2024-12-02, by: branch, tag: december}
  - {type: revised, case: L521, values: {months: 36}, at: 2024-12-03, by: branch,
     note: The borrower asks for a longer term.}
  - {type: acted, case: L519, decision: reject, by: branch}
  - {type: acted, case: L518, decision: reject, by: branch}
  - {type: acted, case: L513, decision: reject, by: manager, note: A guarantor has signed.}
  - {type: revised, case: L518, values: {history: poor}, corrects: true, at: 2024-12-04, by: bureau,
     note: The bureau had sent another person's record.}
  - {type: migrated_out, case: L44, via: recovered, at: 2024-12-05, by: collections, tag: recovery,
     note: An old default is paid off. No points change until the next fit.}
  - {type: expect, members: 130, accept: 84, defer: 247, reject: 190}
  - {type: fitted, at: 2024-12-06, by: risk, tag: refit,
     note: "The scorecard is learnt again, from the recovery and three loans that have matured. Two blocks were within a point of a cut-off."}
  - {type: expect, accept: 62, defer: 302, reject: 157}
