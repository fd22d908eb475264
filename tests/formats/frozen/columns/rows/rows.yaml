- name: returns
  model: chat
  question: What is your return policy?
  answer: 30 days
  approved: true
  exclusions:
  - What is your privacy policy?
  phase: Accepted
  applications:
  - shop
  - '007'
  wrongAnswer: 14 days
  owner: Ann
  Ticket no.: '007'
  'annotation: answer': By phone
- name: sale
  model: chat
  question: When does the sale end?
  answer: On 1 March
  approved: true
  phase: Expired
  applications:
  - '*'
  expires: '2020-03-01T08:30:00Z'
- name: town
  model: chat
  question: Where is the shop?
  answer: Tromsø
  approved: true
  phase: RolledBack
  withdrawn: true
