instructions: Be fair.
criteria:
  - Tone
  - {name: Exact match, description: 'Is it the same?', scale: [0, 10], weight: 2}
