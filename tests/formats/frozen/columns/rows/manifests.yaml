apiVersion: errata.dev/v1alpha1
kind: RepairRequest
metadata:
  name: returns
  annotations:
    owner: Ann
    Ticket-no-334b8278: '007'
    column.errata.dev/Ticket-no-334b8278: Ticket no.
    answer: By phone
spec:
  model: chat
  question: What is your return policy?
  answer: 30 days
  wrongAnswer: 14 days
  exclusions:
  - What is your privacy policy?
  applications:
  - shop
  - '007'
---
apiVersion: errata.dev/v1alpha1
kind: RepairRequest
metadata:
  name: sale
spec:
  model: chat
  question: When does the sale end?
  answer: On 1 March
  applications:
  - '*'
  expires: '2020-03-01T08:30:00Z'
---
apiVersion: errata.dev/v1alpha1
kind: RepairRequest
metadata:
  name: town
spec:
  model: chat
  question: Where is the shop?
  answer: Tromsø
  withdrawn: true
