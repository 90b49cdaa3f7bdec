nodes:
  - id: imported
    status: done
    work_item_id: item-7
    contract: {objective: Write a README, verification_commands: [cat README.md]}
  - id: reworked
    blocked_by: [imported]
    contract: {objective: Pass at the second try, verification_commands: [grep 2 reworked.txt]}
  - id: rejected
    contract: {objective: Convince the reviewer, verification_commands: [cat rejected.txt]}
  - id: left
    contract: {objective: Write the shared file, verification_commands: [cat left.txt]}
  - id: right
    contract: {objective: Write the shared file too, verification_commands: [cat right.txt]}
  - id: waived
    contract: {objective: Fail the check, verification_commands: [cat absent.txt]}
  - id: asking
    contract: {objective: Pick a port, verification_commands: [cat asking.txt]}
