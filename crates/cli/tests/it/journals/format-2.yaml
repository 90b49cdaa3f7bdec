nodes:
  - {id: a, contract: {objective: Write a, verification_commands: [cat a.txt]}}
  - {id: b, contract: {objective: Write b, verification_commands: [cat b.txt]}}
  - {id: c, contract: {objective: Write c, verification_commands: [cat c.txt]}}
  - {id: waived, contract: {objective: Change the word, verification_commands: [sh tests/check.sh]}}
