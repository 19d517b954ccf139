# yaml-language-server: $schema=scenario.schema.json
name: A clinic where each diagnosis needs different tests
description: >
  Every patient here is invented. Asking about symptoms is nearly free, a swab costs a little and
  a scan more. What is worth finding out depends on the question: flu shows in the symptoms, while
  strep needs the swab. Keep the log with --log, and compare trisect reducts with and without
  --each-target.

targets: [flu, strep]
labels: {accept: treat, defer: examine, reject: rule out}
attributes:
  fever: {cost: 0.1}
  cough: {cost: 0.1}
  sore_throat: {cost: 0.1}
  swab: {cost: 2}
  scan: {cost: 5}

steps:
  - type: reviewer_joined
    reviewer: doctor
    losses: {accept: 10, defer: 4, reject: 20}
    exceptions:
      - {target: strep, losses: {accept: 20, defer: 10, reject: 80}}
    note: A missed strep infection costs far more than a missed flu.
  - {type: import, file: clinic.csv, id: patient, outcome: diagnosis, target: [flu, strep]}
  - {type: expect, target: flu, accept: 76, defer: 24, reject: 200}
  - {type: expect, target: strep, accept: 60, defer: 5, reject: 235}

  - type: configured
    use: [fever, cough, swab]
    note: >
      The cheapest set for both questions together drops the scan. For flu alone it costs 896,
      of which 600 is the swab. Flu's own reduct, fever and cough, costs 380.
  - {type: expect, target: strep, accept: 60, defer: 0, reject: 240}
