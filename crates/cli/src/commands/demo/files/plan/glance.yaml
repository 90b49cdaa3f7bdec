# The plan: what to build, in which order, and the commands that prove each part.
meta:
  pr_base: main
nodes:
  - id: numbers
    title: Read the numbers
    description: Read the numbers, as the design says.
    contract:
      objective: Split the arguments into whole numbers, and refuse anything else
      source_of_truth: [docs/design/glance.md]
      non_goals: [Fractions]
      scope_paths: [parts/numbers.sh]
      verification_commands: [sh test.sh numbers]
      evidence_mode: fixture
      consumes: []
      integration_gates:
        - {name: tests, layer: L1, delivery_goal: Its tests pass, source_of_truth: [docs/design/glance.md],
           covers: [numbers], acceptance_refs: [look], commands: [sh test.sh numbers]}
      acceptance_refs: [look]
  - id: range
    title: Find the lowest and the highest number
    description: Find the lowest and the highest number, as the design says.
    contract:
      objective: Print the lowest and the highest of the numbers
      source_of_truth: [docs/design/glance.md]
      non_goals: [Averages]
      scope_paths: [parts/range.sh]
      verification_commands: [sh test.sh range]
      evidence_mode: fixture
      consumes: []
      integration_gates:
        - {name: tests, layer: L1, delivery_goal: Its tests pass, source_of_truth: [docs/design/glance.md],
           covers: [range], acceptance_refs: [look], commands: [sh test.sh range]}
      acceptance_refs: [look]
  - id: trend
    title: Draw a trend line
    description: Draw a trend line, as the design says.
    blocked_by: [numbers, range]
    contract:
      objective: Draw the numbers as one line of blocks, and list the chart in README.md
      source_of_truth: [docs/design/glance.md]
      non_goals: [Colours]
      scope_paths: [parts/trend.sh]
      verification_commands: [sh test.sh trend]
      evidence_mode: fixture
      consumes: []
      integration_gates:
        - {name: tests, layer: L1, delivery_goal: Its tests pass, source_of_truth: [docs/design/glance.md],
           covers: [trend], acceptance_refs: [look], commands: [sh test.sh trend]}
      acceptance_refs: [look]
  - id: bars
    title: Draw a bar chart
    description: Draw a bar chart, as the design says.
    blocked_by: [numbers, range]
    contract:
      objective: Draw a bar for each number, and list the chart in README.md
      source_of_truth: [docs/design/glance.md]
      non_goals: [Colours]
      scope_paths: [parts/bars.sh]
      verification_commands: [sh test.sh bars]
      evidence_mode: fixture
      consumes: []
      integration_gates:
        - {name: tests, layer: L1, delivery_goal: Its tests pass, source_of_truth: [docs/design/glance.md],
           covers: [bars], acceptance_refs: [look], commands: [sh test.sh bars]}
      acceptance_refs: [look]
  - id: glance
    title: Put the parts together
    description: Put the parts together, as the design says.
    blocked_by: [trend, bars]
    contract:
      objective: Add the command `glance`, which shows the range and both charts
      source_of_truth: [docs/design/glance.md]
      non_goals: [Options]
      scope_paths: [glance]
      verification_commands: [sh test.sh glance]
      evidence_mode: fixture
      consumes: []
      integration_gates:
        - {name: tests, layer: L1, delivery_goal: Its tests pass, source_of_truth: [docs/design/glance.md],
           covers: [glance], acceptance_refs: [look], commands: [sh test.sh glance]}
      acceptance_claims: [look]
      acceptance_contributions: [{flow_id: look, action_ids: [draw]}]
