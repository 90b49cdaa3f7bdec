meta:
  name: shop
  pr_base: main
  closeout_node: checkout
  omac_schema: 3
  plan_scale: standard
  registries:
    - {id: routes, guard: checkout}
x-gate: &gate
  layer: L1
  delivery_goal: An order can be placed
  source_of_truth: [docs/design.md]
  covers: [orders]
  acceptance_refs: [buy]
nodes:
  - id: cart
    description: Keep the items that a visitor has picked.
    worker: ada
    reviewer: bob
    contract:
      objective: A cart that adds up its items
      source_of_truth:
        - Design note: the cart
      non_goals:
        - Not now: discounts
      acceptance_contributions:
        - {flow_id: buy, action_ids: [add-item]}
      verification_commands: [go test ./internal/cart]
      integration_gates:
        - <<: *gate
          name: cart-gate
          commands: [make cart]
          required_metrics: {coverage_percent: 87.5, clean: true}
          owner: shop team
      coverage_gate: 80
      scope_paths: [cart/**, docs/cart.md]
      evidence_mode: fixture
      produces:
        - artifact_id: cart-api
          provides: [{id: total, ref: docs/design.md}]
      consumes: []
      registers: [routes]
      requirement_refs: [R2]
  - id: checkout
    description: Turn a cart into an order.
    blocked_by: [cart]
    contract:
      objective: Paying for a cart makes an order
      source_of_truth: [docs/design.md]
      non_goals: [Refunds]
      acceptance_claims: [buy]
      verification_commands: [make checkout]
      integration_gates:
        - <<: *gate
          name: checkout-gate
          commands: [make e2e]
      scope_paths: [checkout/**]
      evidence_mode: live
      consumes:
        - {artifact_id: cart-api, producer: cart, evidence_mode: artifact, requires: [total]}
