criteria:
  - Correctness # built in
  - name: Conciseness # built in, counted half
    weight: 0.5
  - name: Cites its source
    description: Does the answer say which passage it rests on?
    scale: [0, 2]
    weight: 2
    anchors:
      0: names no passage
      1: hints at one
      2: names the right passage
