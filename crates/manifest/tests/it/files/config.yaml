# Settings of the shop.
engine: local # on this machine
agents:
  ada: {runtime: claude, model: sonnet, escalate_to: cy}
  # The in-house agent.
  bob:
    command: [./my-agent, --fast]
    prices: {input: 1.25, output: 10}
  cy:
    runtime: acp
    command: cy-agent --acp
roles:
  workers: ada
  reviewers:
    - bob # strict
checks: [cargo test]
limits: {cost_usd: 20, tokens: 5_000_000}
checkout: {setup: [], copy: [.env], keep: [target]}
sandbox: {writable: [/data/cache], network: no}
env: [DATABASE_URL]
retry:
  ci: 1 # one more try
