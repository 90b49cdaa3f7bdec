schema: omac.acceptance/v2
flows:
  - id: look
    name: A user looks at some numbers
    actions:
      - id: draw
        kind: business-action
        step: Draw three numbers
        how: Run `./glance 4 31 9`
        expected: A trend line, the range from 4 to 31, and bars
        run: |
          case $(./glance 4 31 9) in '▁█▂  from 4 to 31'*■*) ;; *) exit 1 ;; esac
