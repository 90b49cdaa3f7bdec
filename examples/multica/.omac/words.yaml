meta:
  name: words
nodes:
  # These two are written at the same time. Their checks run on the machine that runs omac.
  - id: upper
    contract:
      objective: Add upper.sh, which prints its input in capitals
      verification_commands:
        - test "$(echo omac | sh upper.sh)" = OMAC
  - id: count
    contract:
      objective: Add count.sh, which prints how many words its input has
      verification_commands:
        - test "$(echo one two | sh count.sh)" -eq 2
