inputs: {age: Int, income: Numeric, floor: Numeric}
start: {score: 0}
rules:
  - all:
      - {name: settled, when: age >= 30, then: {score: score + 10}}
      - {name: earns enough, when: income >= floor, then: {score: score + 25}}
  - first:
      - {name: minor, when: age < 18, then: {decision: "'refuse'"}}
      - then:
          decision: multiIf(score >= 25, 'accept', 'review')
  - table: grades.csv
