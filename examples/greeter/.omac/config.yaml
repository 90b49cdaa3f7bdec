agents:
  # Any program can be an agent. For a real one, write `ada: {runtime: claude}`.
  ada: {command: [sh, agent.sh]}
roles:
  workers: [ada]
# These must pass on every commit that lands.
checks:
  - sh -n greet.sh
