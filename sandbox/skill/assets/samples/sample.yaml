name: sample
items:
  - first
  - second
