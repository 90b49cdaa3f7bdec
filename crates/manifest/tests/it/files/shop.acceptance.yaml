schema: omac.acceptance/v3
requirements:
  - {id: R1, source: GOAL.md, summary: Items can be added, disposition: in-scope, verification: action}
  - {id: R2, source: GOAL.md, summary: Money is exact, disposition: in-scope, verification: technical}
  - {id: R3, source: GOAL.md, summary: Refunds, disposition: deferred, reason: Next release}
flows:
  - id: buy
    name: A visitor buys a book
    actions:
      - id: start
        kind: flow-step
        step: Start the shop
        how: make serve
        expected: It listens
      - id: add-item
        kind: business-action
        step: Add a book
        how: Press Add
        expected: The cart holds one item
        run: ./e2e add
        requirement_ids: [R1]
