meta:
  name: greeter
nodes:
  - id: hello
    contract:
      objective: Add greet.sh, which greets the world
      verification_commands:
        - test "$(sh greet.sh)" = "Hello, world!"
  - id: name
    blocked_by: [hello]
    contract:
      objective: Let greet.sh take a name to greet
      verification_commands:
        - test "$(sh greet.sh omac)" = "Hello, omac!"
