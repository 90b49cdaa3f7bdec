meta: {pr_base: main}
nodes:
  - {id: taught, contract: {objective: Write taught, verification_commands: [cat taught.txt, sleep 2]}}
  - {id: red, contract: {objective: Write red, verification_commands: [cat red.txt]}}
  - {id: live, contract: {objective: Write live, evidence_mode: live, verification_commands: [cat live.txt]}}
  - {id: held, contract: {objective: Write held, verification_commands: [cat held.txt]}}
  - {id: early, contract: {objective: Write early, verification_commands: [cat early.txt, sleep 2]}}
  - {id: late, contract: {objective: Write late, verification_commands: [cat late.txt]}}
  - {id: closed, contract: {objective: Write closed, verification_commands: [cat closed.txt]}}
  - {id: moved, contract: {objective: Write moved, verification_commands: [cat moved.txt]}}
  - {id: remote, contract: {objective: Write remote, verification_commands: [cat remote.txt]}}
