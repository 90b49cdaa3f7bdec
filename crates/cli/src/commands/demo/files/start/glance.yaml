# The plan: what to build, in which order, and the commands that prove each part.
meta:
  name: glance
  pr_base: main
nodes:
  - id: numbers
    title: Read the numbers
    contract:
      objective: Split the arguments into whole numbers, and refuse anything else
      verification_commands: [sh test.sh numbers]
  - id: range
    title: Find the lowest and the highest number
    contract:
      objective: Print the lowest and the highest of the numbers
      verification_commands: [sh test.sh range]
  - id: trend
    title: Draw a trend line
    blocked_by: [numbers, range]
    contract:
      objective: Draw the numbers as one line of blocks, and list the chart in README.md
      verification_commands: [sh test.sh trend]
  - id: bars
    title: Draw a bar chart
    blocked_by: [numbers, range]
    contract:
      objective: Draw a bar for each number, and list the chart in README.md
      verification_commands: [sh test.sh bars]
  - id: glance
    title: Put the parts together
    blocked_by: [trend, bars]
    contract:
      objective: Add the command `glance`, which shows the range and both charts
      verification_commands: [sh test.sh glance]
